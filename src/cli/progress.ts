import type { SingleBar } from 'cli-progress';

/** On a terminal only. It keeps to standard error, and leaves nothing behind. */
export async function progressBar(format: string): Promise<SingleBar | undefined> {
  if (!process.stderr.isTTY) return undefined;
  const { default: progress } = await import('cli-progress');
  return new progress.SingleBar({ format, clearOnComplete: true, linewrap: true });
}
