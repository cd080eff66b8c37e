// The types of events that exist, so that a filter with a slip in it is refused and does not match nothing in silence.
import { closest } from 'fastest-levenshtein';
import { invalid } from '../model/errors.js';
import type { EventAction } from './record.js';

const OF_ENTITIES = ['create', 'alter', 'rename', 'drop', 'undrop'] as const;
const OF_CONTAINERS = [...OF_ENTITIES, 'enable', 'disable'] as const;
const OF_RELATIONS = [...OF_ENTITIES, 'register', 'commit', 'purge', 'protect', 'unprotect', 'take-over'] as const;

const VERBS = {
  metalake: OF_CONTAINERS,
  catalog: OF_CONTAINERS,
  schema: OF_ENTITIES,
  table: [...OF_RELATIONS, 'refresh', 'convert', 'statistics'],
  view: OF_RELATIONS,
  partition: ['add', 'drop', 'alter', 'rename', 'mark-done', 'repair', 'trim', 'untrim'],
  statistics: ['update', 'drop'],
  files: ['delete'],
  location: ['retry', 'abandon', 'reclaim', 'force-reclaim', 'confirm', 'unfinished', 'stuck'],
  deletions: ['pause', 'resume'],
  lock: ['force-release'],
  quota: ['warn', 'exceed', 'clear'],
  job: ['run', 'cancel', 'finish', 'fail'],
  template: ['register', 'update', 'delete'],
  schedule: ['create', 'alter', 'pause', 'resume', 'run', 'refuse', 'delete'],
  policy: ['create', 'alter', 'delete', 'attach', 'detach'],
  role: ['grant', 'revoke'],
  token: ['create', 'revoke'],
  database: ['backup', 'move'],
} as const;

type Listed = { [Noun in keyof typeof VERBS]: `${Noun}.${(typeof VERBS)[Noun][number]}` }[keyof typeof VERBS];

/** `EventDetails` gives each verb of the entity tree to every kind of entity, but these never happen. */
type NeverRecorded =
  | `${'metalake' | 'catalog' | 'schema'}.${'register' | 'commit' | 'purge' | 'protect' | 'unprotect'}`
  | `${'metalake' | 'catalog' | 'schema' | 'view'}.${'refresh' | 'convert'}`
  | `${'schema' | 'table' | 'view'}.${'enable' | 'disable'}`;

type MustBeListed<Unlisted extends never> = Unlisted;

/** If this does not compile, add the action that the error names to `VERBS`. */
type Action = Listed | MustBeListed<Exclude<EventAction, Listed | NeverRecorded>>;

const ACTIONS = Object.entries(VERBS).flatMap(([noun, verbs]) => verbs.map((verb) => `${noun}.${verb}` as Action));
const KINDS = Object.keys(VERBS).map((noun) => `${noun}.*`);

/** Why a type such as `table.commit` or `table.*` can match no event. Undefined if it can. */
export function faultOfType(type: string): string | undefined {
  const known: readonly string[] = type.endsWith('*') ? KINDS : ACTIONS;
  if (known.includes(type)) return undefined;
  const [noun] = type.split('.');
  const ofNoun = known.filter((each) => each.startsWith(`${noun}.`));
  const nearest = closest(type, ofNoun.length > 0 ? ofNoun : known);
  const others = ofNoun.filter((each) => each !== nearest);
  const rest = others.length > 0 ? ` There are also ${others.join(', ')}` : '';
  return `There is no event type '${type}'. Did you mean '${nearest}'?${rest}`;
}

export function checkTypes(types: readonly string[] = []): void {
  for (const type of types) {
    const fault = faultOfType(type);
    if (fault) throw invalid(fault);
  }
}
