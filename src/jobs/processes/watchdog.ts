import { type ChildProcess, spawn } from 'node:child_process';
import type { Writable } from 'node:stream';

// Reads "+ GROUP" and "- GROUP" lines. Its input ends when the server does, however that happens.
const SCRIPT = `
trap '' HUP INT TERM
groups=' '
while read -r change group; do
  case "$change$groups" in
    +*) groups="$groups$group " ;;
    -*" $group "*) groups="\${groups%% $group *} \${groups#* $group }" ;;
  esac
done
[ "$groups" = ' ' ] && exit
for group in $groups; do kill -s TERM -- "-$group"; done
sleep 2
for group in $groups; do kill -s KILL -- "-$group"; done
`;

/** One small process that outlives a killed server just long enough to end the process groups of its jobs. */
export class Watchdog {
  readonly #groups = new Set<number>();
  #child: ChildProcess | undefined;

  /** Where a new process announces its group. */
  input(): Writable {
    if (this.#child?.stdin) return this.#child.stdin;
    const child = spawn('/bin/sh', ['-c', SCRIPT, 'lakewarden-job-watchdog'], {
      cwd: '/',
      env: { PATH: process.env.PATH },
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    // If it is lost, the next job starts another, which takes over every group.
    const forget = (): void => {
      if (this.#child === child) this.#child = undefined;
    };
    child.on('error', forget).on('exit', forget).unref();
    if (!child.stdin) throw new Error('the server cannot start its watchdog');
    child.stdin.on('error', forget);
    this.#child = child;
    for (const group of this.#groups) child.stdin.write(`+ ${group}\n`);
    return child.stdin;
  }

  /** Keeps a group that has announced itself, for a watchdog that replaces this one. */
  remember(group: number): void {
    this.#groups.add(group);
  }

  release(group: number): void {
    this.#groups.delete(group);
    this.#child?.stdin?.write(`- ${group}\n`);
  }

  close(): void {
    this.#child?.stdin?.end();
    this.#child = undefined;
  }
}
