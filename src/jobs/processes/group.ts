import { readFileSync } from 'node:fs';
import { readdir, readFile, readlink } from 'node:fs/promises';
import { backOff, sleep } from '../../support/back-off.js';

/** False if the group has no process left that we may signal. */
export function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  // 0 and 1 would mean our own group, and every process.
  if (!Number.isInteger(group) || group <= 1) return false;
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

function parseStat(text: string): { state?: string; group: number; startTime?: string } {
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
  return { state: fields[0], group: Number(fields[2]), startTime: fields[19] };
}

async function isRunning(group: number): Promise<boolean> {
  if (!signalGroup(group, 0)) return false;
  if (process.platform !== 'linux') return true;
  // In a container with no init, nobody collects dead orphans, and they go on answering signals.
  for (const pid of (await readdir('/proc')).filter((name) => /^\d+$/.test(name)).reverse()) {
    const stat = parseStat(await readFile(`/proc/${pid}/stat`, 'utf8').catch(() => ''));
    if (stat.group === group && stat.state !== 'Z') return true;
  }
  return false;
}

async function ended(group: number, waitMs: number, hurry?: AbortSignal): Promise<boolean> {
  const deadline = performance.now() + waitMs;
  for (let attempt = 0; await isRunning(group); attempt++) {
    if (hurry?.aborted || performance.now() >= deadline) return false;
    await sleep(backOff(attempt, 5, 250));
  }
  return true;
}

/** Sends TERM to a whole process group, and KILL to what is left of it after the grace, or once `hurry` aborts. */
export async function endGroup(group: number, graceMs: number, hurry?: AbortSignal): Promise<void> {
  if (!signalGroup(group, 'SIGTERM')) return;
  const gone = await ended(group, graceMs, hurry);
  // Also when it looks gone: a process that keeps forking can slip through a scan.
  if (signalGroup(group, 'SIGKILL') && !gone) await ended(group, 5000);
}

/** Text that no other process, on any machine and at any time, shares with this one. Only Linux can tell. */
export async function identify(pid: number): Promise<string | undefined> {
  try {
    const { startTime } = parseStat(readFileSync(`/proc/${pid}/stat`, 'utf8'));
    const boot = await readFile('/proc/sys/kernel/random/boot_id', 'utf8');
    return [pid, startTime, boot.trim(), await readlink('/proc/self/ns/pid')].join(' ');
  } catch {
    return undefined;
  }
}

/** Ends the group of an identified process, if that very process still runs on this machine. */
export async function endIdentified(identity: string): Promise<void> {
  const pid = Number.parseInt(identity, 10);
  if ((await identify(pid)) === identity) await endGroup(pid, 2000);
}
