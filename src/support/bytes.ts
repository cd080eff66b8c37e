const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];

/** Such as `1.5 KiB` and `200 MiB`. */
export function formatBytes(bytes: number): string {
  const power = UNITS.findLastIndex((_, i) => i === 0 || bytes >= 1024 ** i);
  const scaled = bytes / 1024 ** power;
  return `${Number(scaled.toFixed(scaled < 100 ? 1 : 0))} ${UNITS[power]}`;
}
