import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { hasType, messageOf } from '../../src/model/errors.js';
import type { Offer } from '../../src/model/offer.js';
import { type Loaded, refresh } from '../lib/load.js';
import { Store, useStore } from '../lib/store.js';
import { Icon } from './icon.js';
import { Empty, type Parent } from './layout.js';

export type Tone = 'plain' | 'good' | 'warn' | 'bad' | 'info';

const TOAST_MS = 7000;
const toast = new Store<{ text: string; tone: Tone } | undefined>(undefined);

export function announce(text: string, tone: Tone = 'good'): void {
  toast.set({ text, tone });
}

export function Toast(): VNode {
  const shown = useStore(toast);
  useEffect(() => {
    // A newer message may have come before this effect is cleaned up.
    const timer = setTimeout(() => toast.value === shown && toast.set(undefined), TOAST_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div class="toast" role="status">
      {shown && <Notice tone={shown.tone}>{shown.text}</Notice>}
    </div>
  );
}

export function Notice({ tone, action, children }: Parent & { tone: Tone; action?: ComponentChildren }): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
      <Icon name={tone === 'good' ? 'check' : tone === 'info' ? 'info' : 'alert'} />
      <div class="grow">{children}</div>
      {action}
    </div>
  );
}

export function Failure({ error }: { error: unknown }): VNode | null {
  return error ? <Notice tone="bad">{messageOf(error)}</Notice> : null;
}

export function Warnings({ of }: { of: readonly string[] }): VNode {
  return (
    <>
      {of.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
    </>
  );
}

/** Shows a button if the server offers its action, or else the server's reason. With no offer, the action does not apply. */
export function Offered({ offer, to, children }: Parent & { offer: Offer | undefined; to: string }): VNode | null {
  if (!offer) return null;
  if (offer.obstacle === undefined) return <>{children}</>;
  return (
    <small class="obstacle">
      Cannot {to}: {offer.obstacle}
    </small>
  );
}

export function Badge({ tone = 'plain', children }: Parent & { tone?: Tone }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** Shows what was loaded, or else that it is loading, or why it could not be. */
export function Await<T>({ of, children }: { of: Loaded<T>; children: (data: T) => ComponentChildren }): VNode {
  if (hasType(of.error, 'forbidden')) return <Empty title="You do not have access to this">{of.error.message}</Empty>;
  if (of.error) {
    const retry = hasType(of.error, 'invalid', 'not-found', 'unsupported') ? undefined : (
      <button type="button" onClick={refresh}>
        Try again
      </button>
    );
    return (
      <Notice tone="bad" action={retry}>
        {messageOf(of.error)}
      </Notice>
    );
  }
  if (of.data !== undefined) return <>{children(of.data)}</>;
  return (
    <p class="loading" aria-busy="true">
      Loading…
    </p>
  );
}
