import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../src/model/errors.js';
import { refresh, useAction } from '../lib/load.js';
import { announce, Failure, type Tone } from './feedback.js';
import { Field, Form } from './form.js';
import type { Parent } from './layout.js';

interface DialogProps extends Parent {
  readonly title: string;
  /** It stays open, so that a failure is seen. */
  readonly busy?: boolean;
  onClose(): void;
}

/** The browser keeps the focus inside, closes it on Escape, and gives the focus back. */
export function Dialog({ title, busy, onClose, children }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose} onCancel={(event) => busy && event.preventDefault()}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

/** Resolves to what to tell the user, if anything. Plain text is a success. The page is then loaded again. */
export type Outcome = string | { readonly text: string; readonly tone: Tone } | undefined;
type Change = () => Promise<Outcome>;

async function perform(change: Change): Promise<void> {
  const outcome = await change();
  if (typeof outcome === 'string') announce(outcome);
  else if (outcome) announce(outcome.text, outcome.tone);
  refresh();
}

interface ConfirmProps extends Parent {
  readonly title: string;
  /** The label of the button that does it. */
  readonly verb: string;
  readonly harmless?: boolean;
  /** What must be typed first, for a change that cannot be undone. */
  readonly typed?: string;
  /** What the change would do is not known yet. */
  readonly waiting?: boolean;
  readonly change: Change;
}

export function Confirm(props: ConfirmProps & { onClose(): void }): VNode {
  const { title, verb, harmless, typed, waiting, change, onClose, children } = props;
  const [text, setText] = useState('');
  const action = useAction();
  const ready = !waiting && (typed === undefined || text.trim() === typed.trim());
  return (
    <Dialog title={title} busy={action.busy} onClose={onClose}>
      <Form onSubmit={() => ready && action.run(() => perform(change).then(onClose))}>
        {children}
        {typed !== undefined && <Field label={`Type ${typed} to confirm`} value={text} onInput={setText} />}
        <Failure error={action.error} />
        <div class="row end">
          <button type="button" disabled={action.busy} onClick={onClose}>
            Cancel
          </button>
          <button type="submit" class={harmless ? 'primary' : 'primary danger'} disabled={!ready || action.busy}>
            {verb}
          </button>
        </div>
      </Form>
    </Dialog>
  );
}

export function ConfirmButton({ label, ...confirm }: ConfirmProps & { label: string }): VNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={confirm.harmless ? undefined : 'danger'} onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && <Confirm {...confirm} onClose={() => setOpen(false)} />}
    </>
  );
}

/** For a change that destroys nothing. */
export function ActionButton({
  label,
  working = 'Working…',
  change,
}: {
  label: string;
  working?: string;
  change: Change;
}): VNode {
  const action = useAction();
  const attempt = (): Promise<void> =>
    perform(change).catch((error) => {
      announce(messageOf(error), 'bad');
      refresh();
      throw error;
    });
  return (
    <button type="button" disabled={action.busy} onClick={() => action.run(attempt)}>
      {action.busy ? working : label}
    </button>
  );
}
