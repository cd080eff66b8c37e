import type { VNode } from 'preact';
import type { UsageSeries } from '../../../src/client/endpoints/usage.js';
import type { Bar } from '../../lib/bars.js';
import { bytes, sum } from '../../lib/format.js';
import { BarChart, Legend } from '../../ui/chart.js';
import { Empty } from '../../ui/layout.js';

/** As many as the style sheet has colours. */
export const MOST_SERIES = 6;

/** A bar for each day, stacked by the largest groups. */
export function Days({ series, labelOf }: { series: UsageSeries; labelOf(key: string | null): string }): VNode {
  const { days, items, more } = series;
  if (days.length === 0) return <Empty title="Nothing was measured in this period" />;
  const groups = items.map((item, i) => ({ look: `series-${i}`, label: labelOf(item.key), values: item.bytes }));
  if (more) {
    const values = days.map((day, i) => day.bytes - sum(items, (item) => item.bytes[i]));
    groups.push({ look: 'series-rest', label: 'All others', values });
  }
  const bars = days.map(({ day, bytes: value }, i): Bar => {
    const parts = groups.map(({ values, ...group }) => ({ ...group, value: values[i] ?? 0 }));
    const sizes = parts.filter((part) => part.value > 0).map((part) => `${part.label} ${bytes(part.value)}`);
    return { label: day, value, parts, detail: sizes.length > 0 ? `of which ${sizes.join(', ')}` : undefined };
  });
  return (
    <>
      <Legend of={groups} />
      <BarChart
        label="Bytes on each day"
        bars={bars}
        unit="bytes"
        format={bytes}
        caption="At the end of each day, in UTC. Point at a day for its figures"
      />
    </>
  );
}
