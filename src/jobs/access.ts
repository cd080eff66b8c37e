import { type Action, forbidden, isAllowed } from '../access/authorize.js';
import { type Caller, systemCaller } from '../model/caller.js';
import type { Entity } from '../model/entity.js';
import { formatName, type Name } from '../model/names.js';
import type { JobContext } from './context.js';
import type { JobRun, RunRequest } from './run.js';
import { findRun, rowIdOf } from './run-store.js';

/**
 * Who may reach runs. A `job-runner` reaches all of its metalake. A table's writer reaches the built-in work that the
 * server itself does on that table. Each method answers with the metalake.
 */
export class RunAccess {
  readonly #context: JobContext;

  constructor(context: JobContext) {
    this.#context = context;
  }

  open(caller: Caller, metalake: string, action: Action): Promise<Entity> {
    return this.#context.entities.resolveInUse(caller, { kind: 'metalake', path: [metalake] }, action);
  }

  /** The right to write the table is checked when the run is admitted. */
  toSubmit(caller: Caller, { metalake, template }: RunRequest): Promise<Entity> {
    return this.open(caller, metalake, this.#context.templates.onTables().includes(template) ? 'see' : 'run-job');
  }

  /** To read a run and its log, and to cancel it. */
  async toFollow(caller: Caller, metalakeName: string, id: string): Promise<Entity> {
    const metalake = await this.open(caller, metalakeName, 'see');
    if (isAllowed(caller, metalake, 'run-job')) return metalake;
    const run = await findRun(this.#context.db, rowIdOf(id), metalake.id);
    if (run && (await this.#isWriterOf(caller, run))) return metalake;
    throw forbidden(caller, 'run-job', formatName(metalake.name));
  }

  /** `templates`, if present, are the only ones whose runs the caller may see. */
  async toList(
    caller: Caller,
    metalakeName: string,
    table: Name | undefined,
    template: string | undefined,
  ): Promise<{ metalake: Entity; templates?: string[] }> {
    const metalake = await this.open(caller, metalakeName, 'see');
    if (isAllowed(caller, metalake, 'run-job')) return { metalake };
    const templates = this.#context.templates.onTables();
    if (!table || (template !== undefined && !templates.includes(template))) {
      throw forbidden(caller, 'run-job', formatName(metalake.name));
    }
    await this.#context.entities.resolve(caller, table, 'write');
    return { metalake, templates };
  }

  async #isWriterOf(caller: Caller, run: JobRun): Promise<boolean> {
    const { entities, templates } = this.#context;
    if (!run.table || !templates.onTables().includes(run.template)) return false;
    const table = await entities.byId(systemCaller(caller.requestId), Number(run.table.id), 'see');
    // Whoever started a run can still learn how it ended after its table was dropped.
    return table ? isAllowed(caller, table, 'write') : run.creator === caller.principal;
  }
}
