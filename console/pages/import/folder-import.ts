import { useEffect, useRef, useState } from 'preact/hooks';
import type { FolderEvent, ImportItem } from '../../../src/client/endpoints/import.js';
import { unavailable } from '../../../src/model/errors.js';
import { refresh } from '../../lib/load.js';
import { client, signOutIfRefused } from '../../lib/session.js';

export type FolderRequest = Omit<Parameters<typeof client.importFolder>[0], 'apply'>;

/** A pass over the folder. `checking` plans again, to see that the plan which was confirmed still holds. */
export interface Pass {
  readonly step: 'planning' | 'checking' | 'importing';
  readonly items: readonly ImportItem[];
  readonly progress?: Extract<FolderEvent, { event: 'progress' }>;
  readonly ended?: boolean;
  readonly error?: unknown;
  /** This plan differs from the one that was confirmed, so nothing was imported. */
  readonly changed?: boolean;
}

/** What the user agrees to. A table's number of partitions may grow meanwhile. */
function termsOf(items: readonly ImportItem[]): string {
  return JSON.stringify(
    items.map(({ action, name, format, location, warnings }) => [action, name, format, location, warnings]),
  );
}

async function runPass(
  request: FolderRequest,
  step: Pass['step'],
  show: (pass: Pass) => void,
  signal?: AbortSignal,
): Promise<Pass> {
  const items: ImportItem[] = [];
  show({ step, items });
  try {
    for await (const event of client.importFolder({ ...request, apply: step === 'importing' }, { signal })) {
      if (event.event === 'end') return { step, items, ended: true };
      if (event.event === 'item') items.push(event);
      else show({ step, items, progress: event });
    }
    throw unavailable('The reply broke off before its end');
  } catch (error) {
    signOutIfRefused(error);
    return { step, items, ended: true, error };
  }
}

/** Plans at once, and imports when told to. Leaving the page stops a plan, and lets an import go on. */
export function useFolderImport(request: FolderRequest, onApplied: (pass: Pass) => void): [Pass, () => void] {
  const [pass, setPass] = useState<Pass>({ step: 'planning', items: [] });
  const left = useRef(new AbortController()).current;
  const applying = useRef(false);
  useEffect(() => {
    void runPass(request, 'planning', setPass, left.signal).then(setPass);
    return () => left.abort();
  }, []);
  const apply = async (): Promise<void> => {
    const now = await runPass(request, 'checking', setPass);
    if (now.error || termsOf(now.items) !== termsOf(pass.items)) {
      const refused = { ...now, step: 'planning', changed: !now.error } as const;
      setPass(refused);
      return onApplied(refused);
    }
    const imported = await runPass(request, 'importing', setPass);
    setPass(imported);
    onApplied(imported);
    refresh();
  };
  const applyOnce = (): void => {
    if (applying.current) return;
    applying.current = true;
    void apply().finally(() => {
      applying.current = false;
    });
  };
  return [pass, applyOnce];
}
