import { useEffect, useState } from 'preact/hooks';
import type { RunReply } from '../../src/client/endpoints/jobs.js';
import { hasType } from '../../src/model/errors.js';
import { useRevision } from './load.js';
import { client, signOutIfRefused } from './session.js';

export interface FollowedRun {
  readonly run?: RunReply;
  readonly text: string;
  /** The start of the log has been let go. */
  readonly cut?: boolean;
  readonly error?: unknown;
}

const KEPT_CHARACTERS = 500_000;
const WAIT_MS = 2000;
const ESCAPE = String.fromCharCode(27);
const TERMINAL_CODES = new RegExp(`${ESCAPE}\\[[0-9;?]*[A-Za-z]`, 'g');

/** Leaves out colour codes, and of a line that was redrawn keeps the last state. */
export function plainText(log: string): string {
  const lines = log.replace(TERMINAL_CODES, '').split('\n');
  return lines.map((line) => line.split('\r').findLast(Boolean) ?? '').join('\n');
}

/** Follows a run and its log to the end, through restarts of the server. */
export function useFollowedRun(metalake: string | undefined, id: string): FollowedRun {
  const [state, setState] = useState<FollowedRun>({ text: '' });
  const revision = useRevision();
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const follow = async (): Promise<void> => {
      let known: FollowedRun = { text: '' };
      for (let after = 0; !signal.aborted; ) {
        try {
          const page = await client.getJobLog({ metalake, id, after, waitMs: known.run ? WAIT_MS : 0 }, { signal });
          const text = known.text + page.text;
          known = {
            run: page.run,
            text: text.slice(-KEPT_CHARACTERS),
            cut: known.cut || text.length > KEPT_CHARACTERS,
          };
          setState(known);
          if (page.run.finishedAt && !page.more) return;
          after = page.next;
        } catch (error) {
          if (signal.aborted) return;
          signOutIfRefused(error);
          setState({ ...known, error });
          if (!hasType(error, 'unavailable', 'throttled')) return;
          await new Promise((resolve) => setTimeout(resolve, WAIT_MS));
        }
      }
    };
    void follow();
    return () => controller.abort();
  }, [metalake, id, revision]);
  return state;
}
