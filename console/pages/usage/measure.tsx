import type { VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { UsageProgress } from '../../../src/client/endpoints/usage.js';
import { plural } from '../../../src/support/plural.js';
import { number } from '../../lib/format.js';
import { client } from '../../lib/session.js';
import { ActionButton, type Outcome } from '../../ui/dialog.js';

function outcomeOf({ measured, failed, failures: [first] }: UsageProgress): Outcome {
  const text = `Measured ${plural(measured, 'location')}`;
  if (!first) return text;
  return { text: `${text}. ${number(failed)} failed, such as ${first.location}: ${first.error}`, tone: 'warn' };
}

/** Lists the storage of a scope, and stores its sizes. Leaving the page stops it, and what was measured stays. */
export function MeasureButton({ catalog, schema }: { catalog?: string; schema?: string }): VNode {
  const [count, setCount] = useState(0);
  const leaving = useMemo(() => new AbortController(), []);
  useEffect(() => () => leaving.abort(), []);
  const measure = async (): Promise<Outcome> => {
    const { signal } = leaving;
    setCount(0);
    try {
      for await (const progress of client.refreshUsage({ catalog, schema }, { signal })) {
        if (progress.done) return outcomeOf(progress);
        setCount(progress.measured + progress.failed);
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
    return { text: 'Measuring stopped before its end', tone: 'info' };
  };
  return <ActionButton label="Measure now" working={`Measuring… ${count > 0 ? number(count) : ''}`} change={measure} />;
}
