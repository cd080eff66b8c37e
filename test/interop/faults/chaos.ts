// Decides what goes wrong, and when servers die.
import { setTimeout as sleep } from 'node:timers/promises';
import { until, type World } from './client.js';
import type { Member } from './cluster.js';
import type { Fault, Message, Service } from './proxies.js';
import { type Random, seeded } from './random.js';

/** A fault that keeps a client waiting for a time-out is rarer, or the clients would do little else. */
const COMMON: Fault[] = ['fail', 'fail', 'fail', 'lose', 'lose', 'lose', 'lose', 'hang', 'mute', 'late'];
const FAULTS: Record<Service, Fault[]> = {
  database: COMMON,
  storage: [...COMMON, 'cut', 'cut', 'short', 'short', 'short'],
  allocator: [...COMMON, 'cut'],
};
/** The share of messages that go wrong. A request makes dozens of queries. */
const RATES = {
  query: 0.002,
  commit: 0.03,
  list: 0.08,
  read: 0.04,
  write: 0.08,
  delete: 0.12,
  allocate: 0.12,
  release: 0.2,
};
const AWAY_FROM_DATABASE = ['list', 'read', 'write', 'write', 'delete', 'delete', 'allocate', 'release'];
const MOMENTS = {
  postgres: ['commit', 'commit', 'commit', 'query', ...AWAY_FROM_DATABASE],
  sqlite: ['commit', 'commit', 'saved commit', 'saved commit', ...AWAY_FROM_DATABASE],
};
/** The longest that a kill waits for job runs, most of which would otherwise never see their end. */
const LULL_MS = 20_000;

export class Chaos {
  active = false;
  readonly #world: World;
  readonly #schedule: Random;
  readonly #messages: Random;
  /** SQLite cannot be cut off from its server. */
  readonly #services: Service[];
  #outage: { service: Service; fault: Fault; until: number; member?: Member } | undefined;
  #ambush: ((member: Member, message: Message) => Fault | 'pass' | undefined) | undefined;

  constructor(world: World, seed: number) {
    this.#world = world;
    this.#services = ['storage', 'allocator', ...(world.cluster.setup === 'postgres' ? ['database'] : [])];
    this.#schedule = seeded(seed, 'schedule');
    this.#messages = seeded(seed, 'messages');
    for (const member of world.members) member.interceptor.decide = (message) => this.#decide(member, message);
  }

  /**
   * The servers work for a while, and if `patient`, for longer. Then one may freeze, a service may go away, and one
   * server or all are killed.
   */
  async round(patient = false): Promise<void> {
    const { members, model } = this.#world;
    const random = this.#schedule;
    const answered = () => members.reduce((sum, member) => sum + member.answered, 0);
    const [before, wanted] = [answered(), random.between(3, 15) * (patient ? 8 : 2)];
    // Clients that wait for a run send nothing, and a long run cannot wait for them.
    const hurryAt = patient ? Number.POSITIVE_INFINITY : Date.now() + 500;
    const hasWorked = () => answered() - before >= (Date.now() < hurryAt ? wanted : 6);
    await until('the servers to do some work', () => hasWorked() || !this.active, 10);
    if (random.chance(0.1) || patient) {
      const [runs, latest] = [[...model.runs], Date.now() + LULL_MS];
      await until('runs to end', () => !runs.some((run) => model.runs.has(run)) || Date.now() > latest);
    }
    if (random.chance(0.08)) {
      const [service, fault] = [random.pick(this.#services), random.pick(['fail', 'hang'] as const)];
      this.#outage = {
        service,
        fault,
        until: Date.now() + random.between(300, 3000),
        member: random.pick([undefined, ...members]),
      };
      model.count(`outages of the ${service}`);
    }
    if (random.chance(0.03)) await this.freeze();
    const killed: Member[] = [];
    for (let left = random.chance(0.4) ? members.length : 1; left > 0; left--) {
      const victim = await this.#strike('SIGKILL', 'kills');
      if (victim) killed.push(victim);
    }
    await Promise.all(killed.map((member) => startMember(this.#world, member)));
  }

  /** Long enough, more often than not, for its leases to be taken over. */
  async freeze(): Promise<void> {
    const victim = await this.#strike('SIGSTOP', 'freezes');
    await sleep(this.#schedule.between(1500, 4500));
    victim?.process?.child.kill('SIGCONT');
  }

  /** Signals the server that next sends a message of a chosen kind, so that the signal lands in the middle of work. */
  async #strike(signal: 'SIGKILL' | 'SIGSTOP', counted: string): Promise<Member | undefined> {
    const { model, cluster } = this.#world;
    const [moment, delivered] = [this.#schedule.pick(MOMENTS[cluster.setup]), this.#schedule.chance(0.6)];
    const impatientAt = Date.now() + 600;
    let victim: Member | undefined;
    this.#ambush = (member, { service, kind }) => {
      // An idle server polls the database, so a query alone is no sign of work.
      const mayBeRun = kind === moment && kind !== 'query' && model.runs.size > 0;
      if (service === 'database' && member.inFlight === 0 && !mayBeRun) return undefined;
      if (kind !== moment && Date.now() < impatientAt) return undefined;
      this.#ambush = undefined;
      victim = member;
      member.process?.child.kill(signal);
      model.count(counted);
      if (signal === 'SIGSTOP') return 'pass';
      member.url = undefined;
      model.count(`kills at ${service} ${kind}`);
      model.count('runs in flight at kills', model.runs.size);
      model.count('requests in flight at kills', member.inFlight);
      return delivered ? 'pass' : 'fail';
    };
    await until('work to interrupt', () => victim || !this.active, 5);
    this.#ambush = undefined;
    return victim;
  }

  #decide(member: Member, message: Message): Fault | undefined {
    // A server that cannot reach its database at the start just exits.
    if (!this.active || !member.url) return undefined;
    const struck = this.#ambush?.(member, message);
    if (struck) return struck === 'pass' ? undefined : struck;
    const { service, kind } = message;
    if (!this.#services.includes(service)) return undefined;
    const outage = this.#outage;
    if (outage?.service === service && Date.now() < outage.until && (outage.member ?? member) === member)
      return outage.fault;
    const onDisk = service === 'storage' && this.#world.cluster.setup === 'sqlite';
    // No client library tries a disk again, and a listing makes a call for each folder.
    if (!this.#messages.chance(RATES[kind] / (onDisk ? 4 : 1))) return undefined;
    const fault = this.#messages.pick(onDisk ? ['fail', kind === 'list' ? 'fail' : 'lose'] : FAULTS[service]);
    if (fault === 'short' && kind !== 'list') return undefined;
    this.#world.model.count(`faults of the ${service}`);
    return fault;
  }
}

/** On a loaded machine a start can miss the short time limit of the database, and is then tried again. */
export async function startMember({ model }: World, member: Member): Promise<void> {
  await until('a server to start', () =>
    member.start().catch((error) => {
      if (!/database|may or may not/i.test(error.message)) throw error;
      model.count('starts repeated');
    }),
  );
  const started = member.process;
  void started?.ended.then(({ signal, code, stderr }) => {
    if (member.process === started) member.url = undefined;
    model.check(0, 'a server ends only when it is killed', signal === 'SIGKILL', { code, stderr: stderr.slice(-1500) });
    model.check(0, 'no run meets a bug', !stderr.includes('failed unexpectedly'), stderr.slice(-1900));
    if (stderr) model.log.push(stderr);
  });
}
