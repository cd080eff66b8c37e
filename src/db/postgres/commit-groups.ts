import { setImmediate as nextTurn } from 'node:timers/promises';

/** The milliseconds for which a group waits for the one before, so that a slow commit holds up no other. */
const MAX_GATHERING = 10;

interface Group<Member> {
  readonly members: [Member, ...Member[]];
  readonly saved: Promise<boolean>;
}

/**
 * Gathers the transactions that become ready while the last group is on its way. An idle server sends each at once,
 * and a busy one pays for one round trip and one sync of PostgreSQL's log for several.
 */
export class CommitGroups<Member> {
  readonly #send: (members: Group<Member>['members']) => Promise<boolean>;
  #gathering: Group<Member> | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(send: (members: Group<Member>['members']) => Promise<boolean>) {
    this.#send = send;
  }

  /** What `send` says of the member's group. */
  join(member: Member): Promise<boolean> {
    if (this.#gathering) this.#gathering.members.push(member);
    else this.#gathering = this.#open(member);
    return this.#gathering.saved;
  }

  #open(first: Member): Group<Member> {
    const members: Group<Member>['members'] = [first];
    const saved = this.#waitForLast().then(() => {
      this.#gathering = undefined;
      return this.#send(members);
    });
    this.#last = saved.catch(() => {});
    return { members, saved };
  }

  async #waitForLast(): Promise<void> {
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, MAX_GATHERING);
      void this.#last.then(() => {
        clearTimeout(timer);
        resolve();
      });
    });
    await nextTurn();
  }
}
