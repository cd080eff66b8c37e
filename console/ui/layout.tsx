import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useEffect } from 'preact/hooks';

export interface Parent {
  readonly children?: ComponentChildren;
}

interface PageProps extends Parent {
  readonly title: string;
  readonly above?: ComponentChildren;
  readonly beside?: ComponentChildren;
  readonly about?: ComponentChildren;
  readonly actions?: ComponentChildren;
}

export function Page({ title, above, beside, about, actions, children }: PageProps): VNode {
  useEffect(() => {
    document.title = `${title} · Lakewarden`;
  }, [title]);
  return (
    <>
      <header class="page-head">
        <div>
          {above && <div class="crumbs">{above}</div>}
          <div class="row">
            <h1>{title}</h1>
            {beside}
          </div>
          {about && <p class="muted">{about}</p>}
        </div>
        <div class="row">{actions}</div>
      </header>
      {children}
    </>
  );
}

interface CardProps extends Parent {
  readonly title: string;
  readonly note?: ComponentChildren;
  readonly actions?: ComponentChildren;
}

/** A list in a card takes its key in the address from this. */
export const CardTitle = createContext('list');

export function Card({ title, note, actions, children }: CardProps): VNode {
  return (
    <section class="card" aria-label={title} tabIndex={-1}>
      <header>
        <h2>{title}</h2>
        <span class="muted grow">{note}</span>
        {actions}
      </header>
      <CardTitle.Provider value={title}>{children}</CardTitle.Provider>
    </section>
  );
}

export function Empty({ title, children }: Parent & { title: string }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <div>{children}</div>
    </div>
  );
}

export interface Tab {
  readonly label: string;
  readonly href: string;
  readonly current: boolean;
}

export function Tabs({ label, tabs }: { label: string; tabs: readonly Tab[] }): VNode {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <a key={tab.label} href={tab.href} aria-current={tab.current ? 'page' : undefined}>
          {tab.label}
        </a>
      ))}
    </nav>
  );
}

type Pairs = readonly (readonly [string, ComponentChildren])[];

/** Those with no value are left out. */
export function Facts({ of, look = 'facts' }: { of: Pairs; look?: 'facts' | 'figures' }): VNode {
  return (
    <dl class={look}>
      {of
        .filter(([, value]) => value !== undefined && value !== false)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Properties({ of }: { of: Readonly<Record<string, string | number | boolean>> }): VNode {
  return (
    <div class="properties">
      <Facts of={Object.entries(of).map(([key, value]) => [key, String(value)])} />
    </div>
  );
}
