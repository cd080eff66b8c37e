import { createHash } from 'node:crypto';

const names = new Map<string, string>();

/** Its first words, for whoever reads PostgreSQL's log or the wire, where the text appears only once. */
function nameOf(text: string): string {
  const words = text
    .match(/[a-z]+/g)
    ?.slice(0, 3)
    .join('_')
    .slice(0, 30);
  return `${words}_${createHash('sha256').update(text).digest('hex').slice(0, 32)}`;
}

/**
 * Has each PostgreSQL connection plan this text once for all parameters. It is for a bounded set of statements that
 * cost more to plan than to run, and whose best plan does not depend on their parameters.
 */
export function prepared(text: string): string {
  if (!names.has(text)) names.set(text, nameOf(text));
  return text;
}

export function preparedName(text: string): string | undefined {
  return names.get(text);
}
