import type { VNode } from 'preact';
import { useState } from 'preact/hooks';

/** For a dialog that loads something or has fields, and so must start afresh each time that it opens. */
export function DialogButton({ label, dialog }: { label: string; dialog(onClose: () => void): VNode }): VNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && dialog(() => setOpen(false))}
    </>
  );
}
