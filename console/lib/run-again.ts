// What of an earlier run the form for a new one starts from, and what it cannot repeat.
import type { RunReply, TemplateReply } from '../../src/client/endpoints/jobs.js';
import { MASK } from '../../src/support/secrets.js';

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

/** Exact, which `formatDuration` is not. A run without a limit gives `0`, or a default could put one on the next. */
export function timeLimitOf({ timeoutMs }: RunReply): string {
  if (!timeoutMs) return '0';
  const [unit, size] = UNITS.find(([, size]) => timeoutMs % size === 0) ?? ['ms', 1];
  return `${timeoutMs / size}${unit}`;
}

/** The parameters whose values hold a credential, which the server does not keep. */
function hiddenParameters({ jobConf }: RunReply): string[] {
  return Object.keys(jobConf).filter((name) => jobConf[name]?.includes(MASK));
}

export function knownValues({ jobConf }: RunReply): Map<string, string> {
  return new Map(Object.entries(jobConf).filter(([, value]) => !value.includes(MASK)));
}

/** How a new run would differ from `before` in ways that the user has not typed. `tableId` is that of its table's name today. */
export function differences(
  before: RunReply,
  { parameters, modifiedAt, createdAt, builtIn }: TemplateReply,
  values: ReadonlyMap<string, string>,
  tableId: string | undefined,
): string[] {
  const names = parameters.map(({ name }) => name);
  const untyped = hiddenParameters(before).filter((name) => names.includes(name) && !values.has(name));
  const gone = Object.keys(before.jobConf).filter((name) => !names.includes(name));
  const hasDefault = (name: string): boolean => parameters[names.indexOf(name)]?.default !== undefined;
  return [
    ...untyped.map(
      (name) =>
        `The value of ${name} held a credential, which is not kept. Type it again${hasDefault(name) ? ', or the run takes the default' : ''}`,
    ),
    !builtIn && (modifiedAt ?? createdAt) > before.queuedAt && `The template has been changed since ${before.id}`,
    gone.length > 0 && `The template no longer takes ${gone.join(', ')}`,
    tableId !== undefined && tableId !== before.tableId && `The name ${before.table} now belongs to another table`,
  ].filter((each) => each !== false);
}
