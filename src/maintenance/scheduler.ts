import { setImmediate } from 'node:timers/promises';
import { isAllowed } from '../access/authorize.js';
import { LostRace } from '../catalog/entity-writes.js';
import type { PlanEntry } from '../client/endpoints/policies.js';
import { toTime } from '../client/fields.js';
import { COMPACTION, POLICY_KINDS } from '../client/policy-content.js';
import type { Transaction } from '../db/database.js';
import type { RunRequest } from '../jobs/run.js';
import { type Caller, systemCaller } from '../model/caller.js';
import type { Entity } from '../model/entity.js';
import { hasType, messageOf } from '../model/errors.js';
import { formatName, identifierOf, type Name } from '../model/names.js';
import { chunks } from '../support/chunks.js';
import { KeyedQueue } from '../support/keyed-queue.js';
import type { TaskOutcome } from '../tasks/task.js';
import type { TaskQueue } from '../tasks/task-queue.js';
import { type Assessment, assessTargets, type Round, saveAssessments } from './assessment.js';
import { deletionsPaused, type MaintenanceContext, tableKeys } from './context.js';
import { kindOf, type ScheduledPolicy } from './policy-kinds.js';
import { missingRuntime, REWRITE_DATA_FILES } from './spark-templates.js';
import { findTargets } from './targets.js';
import { COMPACT } from './templates/compact.js';
import { afterFailure, backingOff, type Verdict } from './verdicts.js';

const COMPACTIONS = [REWRITE_DATA_FILES, COMPACT];
const TABLES_PER_BATCH = 200;
/** Runs inside the server are short, but must not fill the queue that people's jobs share. */
const MAX_SERVER_RUNS = 100;
/** The next round comes sooner while tables wait for a place. */
const BACKLOG_INTERVAL = 30_000;

interface Candidate {
  readonly assessment: Assessment;
  readonly policy: ScheduledPolicy;
  readonly verdict: Verdict;
}

interface RoundResult {
  /** Runs first, in the order of their rank. */
  readonly entries: PlanEntry[];
  readonly backlog: boolean;
}

const templateOf = (policy: ScheduledPolicy, { work }: Verdict): string => work?.template ?? kindOf(policy).template;
const lastRun = ({ verdict }: Candidate): number => verdict.memory.lastRunAt ?? 0;
const score = ({ verdict }: Candidate): number => verdict.work?.score ?? 0;

function hold({ assessment, policy, verdict }: Candidate, why: string): void {
  assessment.verdicts.set(policy, { ...verdict, action: 'wait', reason: `${verdict.reason}; ${why}` });
}

/** Decides which tables get which job. One server at a time runs a round, as a task. */
export class Scheduler {
  readonly #context: MaintenanceContext;
  readonly #queue: TaskQueue<null>;
  readonly #rounds = new KeyedQueue();

  constructor(context: MaintenanceContext) {
    this.#context = context;
    this.#queue = context.tasks.register<null>({
      name: 'maintenance.round',
      concurrency: 1,
      run: (task) => this.#scheduledRound(systemCaller('maintenance', task.signal)),
    });
  }

  wake(tx: Transaction): Promise<void> {
    return this.#queue.enqueue(tx, null, { key: 'round' });
  }

  /** What a round would do now to each governed table that the caller may read, and why. It changes nothing. */
  async plan(caller: Caller, name: Name): Promise<PlanEntry[]> {
    const scope = await this.#context.catalog.entities.resolve(caller, name, 'see');
    return (await this.#round(caller, scope, true)).entries;
  }

  /** Runs a round now, without waiting for the next one. Answers with the tables that were due or had changed. */
  async runNow(caller: Caller, name: Name): Promise<PlanEntry[]> {
    const scope = await this.#context.catalog.entities.resolve(caller, name, 'admin');
    return (await this.#inTurn(caller, scope)).entries;
  }

  async #scheduledRound(caller: Caller): Promise<TaskOutcome> {
    const { db, settings } = this.#context;
    // The first attachment starts the rounds again.
    if (!(await db.sql.selectFrom('policy_attachments').select('policy_id').limit(1).executeTakeFirst())) return;
    const { backlog } = await this.#inTurn(caller, undefined);
    return { runAgainIn: backlog ? Math.min(settings.interval, BACKLOG_INTERVAL) : settings.interval };
  }

  /** Only saves repeated work: what keeps two runs off one table is `ifIdle`, in the database. */
  #inTurn(caller: Caller, scope: Entity | undefined): Promise<RoundResult> {
    return this.#rounds.run(['round'], () => this.#round(caller, scope, false));
  }

  async #round(caller: Caller, scope: Entity | undefined, preview: boolean): Promise<RoundResult> {
    const { db, jobs, settings } = this.#context;
    const now = Date.now();
    const paused = await deletionsPaused(db);
    const targets = await findTargets(db, { scope, dueBy: preview ? undefined : now, deletionsPaused: paused });
    if (targets.length === 0) return { entries: [], backlog: false };
    const active = await jobs.activeRuns();
    const activeRuns = new Map(active.map((run) => [Number(run.table?.id), run]));
    const round: Round = { caller, now, activeRuns, deletionsPaused: paused, preview };

    const assessments: Assessment[] = [];
    const readable = targets.filter(({ id, schema }) => isAllowed(caller, { ...schema, id, parent: schema }, 'read'));
    for (const batch of chunks(readable, TABLES_PER_BATCH)) {
      caller.signal.throwIfAborted();
      const assessed = await assessTargets(this.#context, round, batch);
      if (!preview) await db.transaction((tx) => saveAssessments(tx, assessed));
      assessments.push(...assessed);
      await setImmediate();
    }

    const scheduled = active.filter((run) => run.labels.policy !== undefined);
    const compactions = scheduled.filter((run) => COMPACTIONS.includes(run.template)).length;
    const free = {
      compaction: settings.maxCompactions - compactions,
      other: MAX_SERVER_RUNS - scheduled.length + compactions,
    };
    const chosen = new Map<Assessment, Candidate>();
    let backlog = false;
    for (const candidate of this.#rank(assessments)) {
      const place = candidate.policy.policyType === COMPACTION ? 'compaction' : 'other';
      if (free[place]-- <= 0) {
        backlog = true;
        const noPlace = place === 'compaction' && settings.maxCompactions === 0;
        hold(
          candidate,
          noPlace ? 'the setting maintenance.maxCompactions is 0' : 'it waits for other tables’ runs to end',
        );
        continue;
      }
      chosen.set(candidate.assessment, candidate);
      if (!preview) await this.#start(round, candidate);
    }
    const rest = assessments.filter((each) => !chosen.has(each)).sort((a, b) => a.table.id - b.table.id);
    const entries = [...chosen.keys(), ...rest].flatMap((assessment) => this.#entries(assessment));
    const order = ['run', 'wait', 'skip'];
    return { entries: entries.sort((a, b) => order.indexOf(a.action) - order.indexOf(b.action)), backlog };
  }

  /** One job for each table, by turns among its policies. The highest score leads, and then the longest wait. */
  #rank(assessments: readonly Assessment[]): Candidate[] {
    const noSpark = missingRuntime(this.#context.settings);
    const candidates = assessments.flatMap((assessment) => {
      const wanted: Candidate[] = [];
      for (const [policy, verdict] of assessment.verdicts) {
        if (verdict.action !== 'run') continue;
        if (noSpark && templateOf(policy, verdict) === REWRITE_DATA_FILES)
          hold({ assessment, policy, verdict }, noSpark);
        else wanted.push({ assessment, policy, verdict });
      }
      // Between equals, the short job inside the server goes first.
      const [first, ...others] = wanted.sort((a, b) => lastRun(a) - lastRun(b) || score(a) - score(b));
      for (const other of others) hold(other, `the policy ${first?.policy.name} goes first`);
      return first ?? [];
    });
    return candidates.sort(
      (a, b) => score(b) - score(a) || lastRun(a) - lastRun(b) || a.assessment.table.id - b.assessment.table.id,
    );
  }

  #request({ assessment: { table }, policy, verdict }: Candidate): RunRequest & { jobConf: Record<string, string> } {
    const template = templateOf(policy, verdict);
    return {
      metalake: identifierOf(table.name).metalake,
      template,
      jobConf: { ...tableKeys(this.#context, template, table.name), ...verdict.work?.jobConf },
      table: table.name,
      ifIdle: true,
      labels: { policy: policy.name },
    };
  }

  async #start({ caller, now }: Round, candidate: Candidate): Promise<void> {
    const { db, jobs, log } = this.#context;
    const { assessment, policy, verdict } = candidate;
    try {
      await jobs.submit(systemCaller(caller.requestId, caller.signal), this.#request(candidate), async (tx, run) => {
        if (run.table?.id !== String(assessment.table.id)) throw new LostRace(assessment.table);
        const memory = { ...verdict.memory, started: { runId: run.id, tried: verdict.work?.tried } };
        assessment.verdicts.set(policy, { ...verdict, memory });
        await saveAssessments(tx, [assessment]);
      });
    } catch (error) {
      caller.signal.throwIfAborted();
      if (hasType(error, 'in-use', 'throttled', 'conflict')) return hold(candidate, messageOf(error));
      const table = formatName(assessment.table.name);
      log.warn({ table, policy: policy.name, error: messageOf(error) }, 'A policy could not start its job');
      assessment.verdicts.set(policy, backingOff(afterFailure(verdict.memory, messageOf(error), now), now) ?? verdict);
      await db.transaction((tx) => saveAssessments(tx, [assessment]));
    }
  }

  #entries(assessment: Assessment): PlanEntry[] {
    return [...assessment.verdicts].map(([policy, verdict]) => {
      const { template, jobConf } = verdict.work ? this.#request({ assessment, policy, verdict }) : {};
      return {
        table: formatName(assessment.table.name),
        policy: policy.name,
        type: POLICY_KINDS[policy.policyType],
        enabled: policy.enabled,
        action: verdict.action,
        reason: verdict.reason,
        retryAt: toTime(verdict.retryAt),
        score: verdict.work?.score?.toLocaleString('en-US', { useGrouping: false }),
        template,
        jobConf,
        runId: verdict.memory.started?.runId,
      };
    });
  }
}
