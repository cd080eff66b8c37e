// The dialog of an action whose preview is a dry run on the server.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { TableActions } from '../../../src/client/endpoints/catalog.js';
import type { RunReply } from '../../../src/client/endpoints/jobs.js';
import { conflict } from '../../../src/model/errors.js';
import type { Offer } from '../../../src/model/offer.js';
import { awaitDryRun, type DryRun } from '../../lib/dry-run.js';
import { refresh, useAction } from '../../lib/load.js';
import { client } from '../../lib/session.js';
import { Dialog } from '../../ui/dialog.js';
import { announce, Failure, Notice, Offered } from '../../ui/feedback.js';
import { Form } from '../../ui/form.js';
import { Facts, type Parent } from '../../ui/layout.js';
import { showRun } from '../jobs/run-parts.js';
import type { DialogProps } from './shown.js';

/** A dry run, and what the server allowed when it had ended. */
export type Preview = DryRun & TableActions;

interface PreviewedProps extends DialogProps, Parent {
  readonly title: string;
  /** The label of the button that does it. */
  readonly verb: string;
  readonly harmless?: boolean;
  /** The values of the fields. A preview counts only for those that it was made with. With none, it starts by itself. */
  readonly inputs: readonly unknown[];
  /** Queues a run: with the fields' values, or given a preview, with those that the server used for it. */
  submit(dryRun: boolean, like?: Preview): Promise<{ run: RunReply; warnings: readonly string[] }>;
  figures(preview: Preview): readonly (readonly [string, ComponentChildren])[];
  /** What must not be missed in a long log. */
  warning?(preview: Preview): string | undefined;
  /** What the user agrees to. If a second preview differs in this, nothing is done. */
  terms(preview: Preview): unknown;
  offer(preview: Preview): Offer | undefined;
}

export function PreviewedDialog(props: PreviewedProps): VNode {
  const { table, title, verb, harmless, submit, figures, terms, offer, onClose, children } = props;
  const inputs = JSON.stringify(props.inputs);
  const [latest, setLatest] = useState<{ inputs: string; preview: Preview }>();
  const [confirming, setConfirming] = useState(false);
  const action = useAction();
  const closed = useMemo(() => new AbortController(), []);
  const shown = latest?.inputs === inputs ? latest.preview : undefined;
  const warning = shown && props.warning?.(shown);

  const makePreview = async (like?: Preview): Promise<Preview> => {
    const options = { signal: closed.signal };
    const dryRun = await awaitDryRun((await submit(true, like)).run, options);
    return { ...dryRun, ...(await client.getTableActions({ name: table.name, id: table.id }, options)) };
  };
  const preview = (): void =>
    action.run(async () => {
      setLatest(undefined);
      setLatest({ inputs, preview: await makePreview() });
    });
  const confirm = async (agreed: Preview): Promise<void> => {
    const now = await makePreview(agreed);
    if (JSON.stringify(terms(now)) !== JSON.stringify(terms(agreed))) {
      setLatest({ inputs, preview: now });
      throw conflict('What this would do has changed since the preview, so nothing was done. Read it again');
    }
    announce(showRun(await submit(false, agreed)));
    refresh();
  };
  const onConfirm = (agreed: Preview): void =>
    action.run(() => {
      setConfirming(true);
      return confirm(agreed).finally(() => setConfirming(false));
    });
  useEffect(() => {
    if (props.inputs.length === 0) preview();
    return () => closed.abort();
  }, []);

  return (
    <Dialog title={title} busy={confirming} onClose={onClose}>
      {/* Enter only ever previews, so that pressing it twice deletes nothing. */}
      <Form onSubmit={preview}>
        {children}
        {shown && (
          <section class="preview" aria-label="Preview">
            <Facts look="figures" of={figures(shown)} />
            <pre class="log">{shown.log}</pre>
          </section>
        )}
        {warning && <Notice tone="warn">{warning}</Notice>}
        {action.busy && <progress aria-label={confirming ? 'Checking the preview again' : 'Making the preview'} />}
        <Failure error={action.error} />
        <div class="row end">
          <button type="button" disabled={confirming} onClick={onClose}>
            Cancel
          </button>
          <button type="submit" class={shown ? undefined : 'primary'} disabled={action.busy}>
            Preview
          </button>
          {shown && (
            <Offered offer={offer(shown)} to={verb.toLowerCase()}>
              <button
                type="button"
                class={harmless ? 'primary' : 'primary danger'}
                disabled={action.busy}
                onClick={() => onConfirm(shown)}
              >
                {verb}
              </button>
            </Offered>
          )}
        </div>
      </Form>
    </Dialog>
  );
}
