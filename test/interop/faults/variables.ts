export function wholeNumber(name: string, fallback: number): number {
  const text = process.env[name]?.trim() || String(fallback);
  if (!/^\d+$/.test(text)) throw new Error(`${name} must be a whole number, not '${text}'`);
  return Number(text);
}
