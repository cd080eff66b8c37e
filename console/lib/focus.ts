/**
 * A button that goes away or is disabled would drop the focus to the top of the document. This hands it to the nearest
 * region around the button, and back if the button is enabled again. Returns a function that stops it.
 */
export function keepFocusIn(root: HTMLElement): () => void {
  let trail: HTMLElement[] = [];
  let standIn: HTMLElement | undefined;
  const remember = (event: FocusEvent): void => {
    // A dialog gives the focus back to its opener by itself.
    if (event.target === standIn || (event.target instanceof Element && event.target.closest('dialog'))) return;
    standIn = undefined;
    trail = event.composedPath().filter((each) => each instanceof HTMLElement);
  };
  const observer = new MutationObserver(() => {
    const [last, ...around] = trail;
    if (!last || ![document.body, last, standIn].some((each) => each === document.activeElement)) return;
    if (last.isConnected && !last.matches(':disabled')) {
      if (standIn) last.focus({ preventScroll: true });
      return;
    }
    standIn = around.find((each) => each.isConnected && each.hasAttribute('tabindex'));
    standIn?.focus({ preventScroll: true });
  });
  root.addEventListener('focusin', remember);
  observer.observe(root, { subtree: true, childList: true, attributeFilter: ['disabled'] });
  return () => {
    root.removeEventListener('focusin', remember);
    observer.disconnect();
  };
}
