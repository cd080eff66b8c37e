import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { keepFocusIn } from './lib/focus.js';
import { refresh } from './lib/load.js';
import { go, href } from './lib/router.js';
import { me, signOut } from './lib/session.js';
import { Dialog } from './ui/dialog.js';
import { Toast } from './ui/feedback.js';
import { Icon, type IconName } from './ui/icon.js';
import { Facts, type Parent } from './ui/layout.js';

const SECTIONS = [
  { path: [], label: 'Overview', icon: 'overview', key: 'o' },
  { path: ['tables'], label: 'Tables', icon: 'tables', key: 't' },
  { path: ['usage'], label: 'Usage', icon: 'usage', key: 'u' },
  { path: ['storage'], label: 'Storage', icon: 'storage', key: 's' },
  { path: ['jobs'], label: 'Jobs', icon: 'jobs', key: 'j' },
  { path: ['schedules'], label: 'Schedules', icon: 'schedules', key: 'c' },
  { path: ['activity'], label: 'Activity', icon: 'activity', key: 'a' },
  { path: ['locks'], label: 'Locks', icon: 'locks', key: 'l' },
  { path: ['sql'], label: 'SQL', icon: 'sql', key: 'q' },
] as const;

const THEME_KEY = 'lakewarden.theme';
const { dataset } = document.documentElement;
dataset.theme = localStorage.getItem(THEME_KEY) ?? '';

/** Switching back to what the system has means following the system again. */
function switchTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (dataset.theme || system) === 'dark' ? 'light' : 'dark';
  dataset.theme = next === system ? '' : next;
  localStorage.setItem(THEME_KEY, dataset.theme);
}

function searchTables(): void {
  if (!document.getElementById('search')) go(href(['tables']));
  // After the page has been drawn.
  setTimeout(() => document.getElementById('search')?.focus());
}

function useShortcuts(showHelp: () => void): void {
  useLayoutEffect(() => {
    let previous = '';
    const onKey = (event: KeyboardEvent): void => {
      const typing = event.target instanceof Element && event.target.closest('input, textarea, select, dialog');
      if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
      const section = previous === 'g' && SECTIONS.find(({ key }) => key === event.key);
      previous = event.key;
      if (section) go(href(section.path));
      else if (event.key === '/') searchTables();
      else if (event.key === 'r') refresh();
      else if (event.key === '?') showHelp();
      else return;
      event.preventDefault();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
}

function Shortcuts({ onClose }: { onClose(): void }): VNode {
  const keys = [
    ['Search tables', '/'],
    ...SECTIONS.map(({ label, key }) => [`Go to ${label}`, `g ${key}`] as const),
    ['Refresh', 'r'],
    ['Run SQL', 'Ctrl+Enter'],
    ['Close a dialog', 'Esc'],
  ] as const;
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <Facts of={keys.map(([what, key]) => [what, <kbd key={key}>{key}</kbd>])} />
      <div class="row end">
        <button type="button" onClick={onClose}>
          Close
        </button>
      </div>
    </Dialog>
  );
}

function Tool({ icon, label, onClick }: { icon: IconName; label: string; onClick(): void }): VNode {
  return (
    <button type="button" class="quiet" aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

export function Shell({ section, page, children }: Parent & { section?: string; page: string }): VNode {
  const [help, setHelp] = useState(false);
  const main = useRef<HTMLElement>(null);
  const { user, admin, authentication } = me();
  useShortcuts(() => setHelp(true));
  useLayoutEffect(() => (main.current ? keepFocusIn(main.current) : undefined), []);
  // As after a page load, the keyboard starts at the top of the new page.
  useLayoutEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);
  return (
    <div class="shell">
      <aside>
        <a class="brand" href="#/">
          <img src="console/icon.svg" alt="" />
          Lakewarden
        </a>
        <nav aria-label="Sections">
          {SECTIONS.map(({ path, label, icon }) => (
            <a key={label} href={href(path)} aria-current={path[0] === section ? 'page' : undefined}>
              <Icon name={icon} />
              {label}
            </a>
          ))}
        </nav>
        <div class="account">
          <div>
            <strong>{authentication ? user : 'Local access'}</strong>
            <small>{authentication ? admin && 'Server administrator' : 'Authentication is off'}</small>
          </div>
          <div class="row">
            <Tool icon="theme" label="Switch between light and dark" onClick={switchTheme} />
            <Tool icon="keys" label="Keyboard shortcuts" onClick={() => setHelp(true)} />
            {authentication && <Tool icon="leave" label="Sign out" onClick={() => signOut()} />}
          </div>
        </div>
      </aside>
      <main ref={main} tabIndex={-1}>
        {children}
      </main>
      <Toast />
      {help && <Shortcuts onClose={() => setHelp(false)} />}
    </div>
  );
}
