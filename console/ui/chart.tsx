import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Bar, Part } from '../lib/bars.js';
import { sum } from '../lib/format.js';

interface ChartProps {
  readonly label: string;
  readonly bars: readonly Bar[];
  readonly unit: 'bytes' | 'count';
  /** Shown while no bar is pointed at. */
  readonly caption: string;
  format(value: number): string;
}

const [TOP, BASE] = [8, 150];
const CHARACTER_PIXELS = 6.5;
const LONGEST_LABEL = 18;

/** A round number at or above `most`, whose half is round too. */
function ceiling(most: number, unit: ChartProps['unit']): number {
  const scale = unit === 'bytes' ? 1024 ** Math.floor(Math.log2(Math.max(most, 1)) / 10) : 1;
  const decade = 10 ** Math.floor(Math.log10(Math.max(most / scale, 1)));
  const fits = (step: number): boolean => step * decade * scale >= most && (scale > 1 || (step * decade) % 2 === 0);
  const step = [1.2, 1.6, 2, 3, 4, 6, 8].find(fits) ?? 10;
  return step * decade * scale;
}

/** The axis has room for a partition's values, and not for its keys. */
function clip(whole: string): string {
  const label = whole.replace(/(^|\/)[^/=]+=/g, '$1');
  return label.length > LONGEST_LABEL ? `${label.slice(0, LONGEST_LABEL - 1)}…` : label;
}

function Stack({
  parts,
  height,
  ...across
}: {
  parts: readonly Part[];
  height: number;
  x: string;
  width: string;
}): VNode {
  const scale = height / (sum(parts, ({ value }) => value) || 1);
  let y = BASE;
  return (
    <>
      {parts.map(({ look, value }) => {
        y -= value * scale;
        return <rect key={look} class={`part ${look}`} {...across} y={y} height={value * scale} />;
      })}
    </>
  );
}

/** Widths are percentages, so it fills any space without stretching its text. */
export function BarChart({ label, bars, unit, caption, format }: ChartProps): VNode {
  const [pointed, setPointed] = useState<number>();
  const [pixels, setPixels] = useState(600);
  const svg = useRef<SVGSVGElement>(null);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setPixels(entry?.contentRect.width || 600));
    if (svg.current) observer.observe(svg.current);
    return () => observer.disconnect();
  }, []);
  const top = ceiling(Math.max(...bars.map(({ value }) => value)), unit);
  const slot = 100 / bars.length;
  const width = Math.min(slot * 0.72, 9);
  const labelWidth = Math.max(...bars.map((bar) => clip(bar.label).length)) * 1.2 * CHARACTER_PIXELS;
  const stride = Math.max(1, Math.ceil((bars.length * labelWidth) / pixels));
  const describe = (bar: Bar): string =>
    `${bar.label}: ${[bar.text ?? format(bar.value), bar.detail].filter(Boolean).join(', ')}`;
  const shown = pointed === undefined ? undefined : bars[pointed];
  return (
    <figure class="chart">
      <svg ref={svg} role="img" aria-label={label} onPointerLeave={() => setPointed(undefined)}>
        {[0, 0.5, 1].map((part) => (
          <g key={part} transform={`translate(0 ${BASE - part * (BASE - TOP)})`}>
            <line x2="100%" />
            <text x="-8" y="4" text-anchor="end">
              {format(part * top)}
            </text>
          </g>
        ))}
        {bars.map((bar, i) => {
          const height = bar.value > 0 ? Math.max(2, (bar.value / top) * (BASE - TOP)) : 0;
          const middle = (i + 0.5) * slot;
          const across = { x: `${middle - width / 2}%`, width: `${width}%` };
          return (
            <g key={bar.label} class={bar.warn ? 'bar warn' : 'bar'} onPointerEnter={() => setPointed(i)}>
              <title>{describe(bar)}</title>
              <rect class="slot" x={`${i * slot}%`} width={`${slot}%`} height={BASE} />
              {bar.parts ? (
                <Stack parts={bar.parts} height={height} {...across} />
              ) : (
                <rect {...across} y={BASE - height} height={height} rx="2" />
              )}
              {i % stride === Math.floor(stride / 2) && (
                <text x={`${middle}%`} y={BASE + 18} text-anchor="middle">
                  {clip(bar.label)}
                </text>
              )}
            </g>
          );
        })}
      </svg>
      <figcaption class={shown ? undefined : 'muted'}>{shown ? describe(shown) : caption}</figcaption>
    </figure>
  );
}

export function Legend({ of }: { of: readonly { readonly look: string; readonly label: string }[] }): VNode {
  return (
    <ul class="legend">
      {of.map(({ look, label }) => (
        <li key={look} class={look}>
          {label}
        </li>
      ))}
    </ul>
  );
}

/** A bar that lies on its side, and is full when its parts reach `of`. */
export function Meter({ of, parts, label }: { of: number; parts: readonly Part[]; label?: string }): VNode {
  return (
    <div class="meter" title={label}>
      {parts
        .filter(({ value }) => value > 0)
        .map(({ look, value }) => (
          <span key={look} class={look} style={{ width: `${Math.min(100, (100 * value) / of)}%` }} />
        ))}
    </div>
  );
}
