import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { plural } from '../../src/support/plural.js';
import { bytes, fromNow, shortName } from '../lib/format.js';
import { tableHref } from '../lib/router.js';
import { announce } from './feedback.js';
import { Icon } from './icon.js';

export function Time({ at }: { at: string | number | null | undefined }): VNode {
  if (at === null || at === undefined) return <span class="muted">–</span>;
  const time = new Date(at);
  const exact = time.toJSON() ?? String(at);
  return (
    <time dateTime={exact} title={exact}>
      {Number.isNaN(time.getTime()) ? exact : fromNow(time.getTime())}
    </time>
  );
}

interface Measurement {
  readonly bytes?: number;
  readonly files?: number;
  readonly measuredAt?: string;
  readonly stale: boolean;
  readonly error?: string;
}

/** A size as it was last measured. */
export function LastSize({ of }: { of: Measurement | undefined }): VNode {
  const title = of?.measuredAt
    ? `${plural(of.files ?? 0, 'file')}, measured ${fromNow(Date.parse(of.measuredAt))}`
    : 'Not measured yet';
  return (
    <>
      <span title={title}>{bytes(of?.bytes)}</span>
      {of?.stale && (
        <small class="trouble" title={of.error ?? 'The last measurement failed'}>
          {of.measuredAt ? 'stale' : 'unreadable'}
        </small>
      )}
    </>
  );
}

export function TableLink({ name, tab }: { name: string; tab?: string }): VNode {
  return (
    <a class="name" href={tableHref(name, tab)}>
      {shortName(name)}
    </a>
  );
}

/** Text with a button that copies it: a block, or with `inline` a part of a line. */
export function Copyable({ text, inline }: { text: string; inline?: boolean }): VNode {
  const code = useRef<HTMLElement>(null);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      announce('Copied');
    } catch {
      // Browsers keep the clipboard from pages that are served without TLS.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      announce('Selected. Press Ctrl+C to copy it', 'info');
    }
  };
  return (
    <span class={inline ? 'copyable' : 'copyable block'}>
      <code ref={code}>{text}</code>
      <button type="button" class="quiet" aria-label="Copy" title="Copy" onClick={copy}>
        <Icon name="copy" />
      </button>
    </span>
  );
}
