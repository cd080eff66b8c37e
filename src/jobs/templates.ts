import type { Selectable } from 'kysely';
import { type Action, requireServerAdmin } from '../access/authorize.js';
import { type JobTemplate, jobTemplateSchema } from '../client/job-template.js';
import type { Database, Queryable } from '../db/database.js';
import { holdAgainstDrop } from '../db/entity-rows.js';
import { record } from '../events/record.js';
import { auditOfRow } from '../model/audit.js';
import { type Caller, SYSTEM_PRINCIPAL } from '../model/caller.js';
import type { Audit, Entity } from '../model/entity.js';
import { alreadyExists, invalid, LakewardenError } from '../model/errors.js';
import { checkSegmentName } from '../model/names.js';
import { BUILT_IN_PREFIX, type BuiltIn, onTable, templateOf } from './built-in.js';
import { Resolver } from './resolver.js';
import { JOBS_LOCK, type JobTemplatesTable } from './tables.js';
import { deleteWithRuns, findRow, followRename, getRow, KIND, refuseIfInUse } from './template-store.js';
import { type TemplateView, unmask, viewOf } from './template-view.js';

declare module '../events/record.js' {
  interface EventDetails {
    'template.register': { metalake: string };
    'template.update': { metalake: string; name: string };
    'template.delete': { metalake: string };
  }
}

export interface ShownTemplate extends TemplateView {
  readonly builtIn: boolean;
  readonly mayDelete?: boolean;
  readonly audit: Audit;
}

/** A template that is about to run: a stored one, with its id, or one of the release. */
interface LoadedTemplate {
  readonly resolver: Resolver;
  readonly id?: number;
  readonly builtIn?: BuiltIn;
}

type OpenMetalake = (caller: Caller, metalake: string, action: Action) => Promise<Entity>;

function shown(row: Selectable<JobTemplatesTable>): ShownTemplate {
  return {
    ...viewOf(JSON.parse(row.definition)),
    builtIn: false,
    audit: auditOfRow(row),
  };
}

function refuseBuiltIn(name: string, verb: string): void {
  if (!name.startsWith(BUILT_IN_PREFIX)) return;
  const message = `Cannot ${verb} the job template ${name}: names that start with ${BUILT_IN_PREFIX} belong to the release`;
  throw new LakewardenError('invalid', message, { subject: { kind: KIND, name } });
}

/** The template to store, once it is known to be sound. */
function checked(given: JobTemplate, stored: JobTemplate | undefined): JobTemplate {
  checkSegmentName(KIND, given.name);
  if (given.executable.trim() === '') throw invalid('The executable must not be blank');
  const template = unmask(given, stored);
  new Resolver(template);
  return template;
}

/** The templates of each metalake. The built-in ones are not stored, so they are always those of this release. */
export class Templates {
  readonly #db: Database;
  readonly #open: OpenMetalake;
  readonly #onRunsDeleted: () => Promise<void>;
  readonly #builtIns = new Map<string, { builtIn: BuiltIn; resolver: Resolver; view: TemplateView }>();

  constructor(db: Database, open: OpenMetalake, onRunsDeleted: () => Promise<void>) {
    this.#db = db;
    this.#open = open;
    this.#onRunsDeleted = onRunsDeleted;
  }

  addBuiltIn(builtIn: BuiltIn): void {
    if (!/^builtin-[\w-]+$/.test(builtIn.name) || this.#builtIns.has(builtIn.name)) {
      throw new Error(`The name of the built-in template '${builtIn.name}' is malformed or taken`);
    }
    const template = jobTemplateSchema.parse(templateOf(builtIn));
    this.#builtIns.set(builtIn.name, { builtIn, resolver: new Resolver(template), view: viewOf(template) });
  }

  loadBuiltIn(name: string): LoadedTemplate | undefined {
    return this.#builtIns.get(name);
  }

  /** The names of the built-in templates that work on one table, and that its writer may run. */
  onTables(): string[] {
    return [...this.#builtIns].filter(([, { builtIn }]) => onTable(builtIn)).map(([name]) => name);
  }

  async load(metalake: Entity, name: string, db: Queryable = this.#db): Promise<LoadedTemplate> {
    const builtIn = this.loadBuiltIn(name);
    if (builtIn) return builtIn;
    const { id, definition } = await getRow(db, metalake, name);
    return { id, resolver: new Resolver(JSON.parse(definition)) };
  }

  async list(caller: Caller, metalakeName: string): Promise<ShownTemplate[]> {
    const metalake = await this.#open(caller, metalakeName, 'run-job');
    const rows = await this.#db.sql
      .selectFrom('job_templates')
      .selectAll()
      .where('metalake_id', '=', metalake.id)
      .execute();
    const builtIns = [...this.#builtIns.values()].map(({ view }) => this.#shownBuiltIn(view, metalake));
    return [...builtIns, ...rows.map(shown)].sort((a, b) => (a.template.name < b.template.name ? -1 : 1));
  }

  async get(caller: Caller, metalakeName: string, name: string): Promise<ShownTemplate> {
    const metalake = await this.#open(caller, metalakeName, 'run-job');
    const view = this.#builtIns.get(name)?.view;
    return view ? this.#shownBuiltIn(view, metalake) : shown(await getRow(this.#db, metalake, name));
  }

  async register(caller: Caller, metalakeName: string, given: JobTemplate): Promise<ShownTemplate> {
    const metalake = await this.#openToChange(caller, metalakeName);
    const { name } = given;
    refuseBuiltIn(name, 'register');
    const definition = JSON.stringify(checked(given, undefined));
    return this.#db.transaction(async (tx) => {
      await holdAgainstDrop(tx, metalake);
      await tx.lock(JOBS_LOCK);
      const row = await tx.sql
        .insertInto('job_templates')
        .values({ metalake_id: metalake.id, name, definition, created_by: caller.principal, created_at: Date.now() })
        .onConflict((conflict) => conflict.doNothing())
        .returningAll()
        .executeTakeFirst();
      if (!row) throw alreadyExists(KIND, name);
      await record(tx, {
        caller,
        action: 'template.register',
        subject: name,
        within: metalake.id,
        detail: { metalake: metalakeName },
      });
      return shown(row);
    });
  }

  /** Runs that are already queued keep the template that they were accepted with. */
  async update(
    caller: Caller,
    metalakeName: string,
    name: string,
    change: (current: JobTemplate) => JobTemplate,
  ): Promise<ShownTemplate> {
    const metalake = await this.#openToChange(caller, metalakeName);
    refuseBuiltIn(name, 'change');
    return this.#db.transaction(async (tx) => {
      await tx.lock(JOBS_LOCK);
      const { id, definition } = await getRow(tx, metalake, name);
      const current: JobTemplate = JSON.parse(definition);
      const template = checked(change(current), current);
      if (template.name !== name) {
        refuseBuiltIn(template.name, 'rename to');
        if (await findRow(tx, metalake, template.name)) throw alreadyExists(KIND, template.name);
        await followRename(tx, metalake, name, template.name);
      }
      const row = await tx.sql
        .updateTable('job_templates')
        .set({
          name: template.name,
          definition: JSON.stringify(template),
          modified_by: caller.principal,
          modified_at: Date.now(),
        })
        .where('id', '=', id)
        .returningAll()
        .executeTakeFirstOrThrow();
      await record(tx, {
        caller,
        action: 'template.update',
        subject: name,
        within: metalake.id,
        detail: { metalake: metalakeName, name: template.name },
      });
      return shown(row);
    });
  }

  /** Its runs go with it. Returns false if there is no such template. */
  async delete(caller: Caller, metalakeName: string, name: string): Promise<boolean> {
    const metalake = await this.#openToChange(caller, metalakeName);
    refuseBuiltIn(name, 'delete');
    const deleted = await this.#db.transaction(async (tx) => {
      await tx.lock(JOBS_LOCK);
      const row = await findRow(tx, metalake, name);
      if (!row) return false;
      await refuseIfInUse(tx, metalake, name);
      await deleteWithRuns(tx, row);
      await record(tx, {
        caller,
        action: 'template.delete',
        subject: name,
        within: metalake.id,
        detail: { metalake: metalakeName },
      });
      return true;
    });
    if (deleted) await this.#onRunsDeleted();
    return deleted;
  }

  #openToChange(caller: Caller, metalake: string): Promise<Entity> {
    requireServerAdmin(caller, 'register, change or delete a job template, since templates execute code');
    return this.#open(caller, metalake, 'admin');
  }

  #shownBuiltIn(view: TemplateView, metalake: Entity): ShownTemplate {
    const mayDelete = this.loadBuiltIn(view.template.name)?.builtIn?.deletes && true;
    return {
      ...view,
      builtIn: true,
      mayDelete,
      audit: { createdBy: SYSTEM_PRINCIPAL, createdAt: metalake.audit.createdAt },
    };
  }
}
