import type { VNode } from 'preact';

const PATHS = {
  overview: 'M3 12h4l3-8 4 16 3-8h4',
  tables: 'M4 5h16v14H4zM4 10h16M10 10v9',
  storage: 'M4 6c0-4 16-4 16 0v12c0 4-16 4-16 0zM4 6c0 4 16 4 16 0M4 12c0 4 16 4 16 0',
  jobs: 'M7 4v16l13-8z',
  usage: 'M5 20v-7M12 20V4M19 20V9',
  schedules: 'M12 3a9 9 0 1 0 .1 0M12 7v5l3 2',
  activity: 'M4 6h.1M4 12h.1M4 18h.1M9 6h11M9 12h11M9 18h7',
  locks: 'M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4',
  sql: 'm4 6 6 6-6 6M13 18h7',
  check: 'm5 13 4 4L19 7',
  alert: 'M12 4 2 20h20zM12 10v4M12 17v.1',
  info: 'M12 3a9 9 0 1 0 .1 0M12 11v5M12 8v.1',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  theme: 'M20 14A8 8 0 1 1 10 4a7 7 0 0 0 10 10',
  keys: 'M3 6h18v12H3zM7 10h.1M12 10h.1M17 10h.1M8 14h8',
  leave: 'M10 4H4v16h6M15 8l4 4-4 4M19 12H9',
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
