/** Which schemas and tables an import is about. */
export class Selection {
  readonly #include: readonly string[];
  readonly #exclude: readonly string[];

  constructor({ include = [], exclude = [] }: { include?: readonly string[]; exclude?: readonly string[] }) {
    this.#include = include;
    this.#exclude = exclude;
  }

  /** Without `table`, whether the schema is wanted even if none of its tables is. */
  has(levels: readonly string[], table?: string): boolean {
    const schema = levels.join(':');
    const fits = (pattern: string): boolean => {
      if (!pattern.includes('.')) return matches(pattern, schema) || (table !== undefined && matches(pattern, table));
      return matches(pattern, `${schema}.${table ?? ''}`);
    };
    return (this.#include.length === 0 || this.#include.some(fits)) && !this.#exclude.some(fits);
  }

  /** Whether all of a schema is left out, so that it need not be listed. */
  excludes(levels: readonly string[]): boolean {
    const schema = levels.join(':');
    return this.#exclude.some((pattern) => matches(pattern.replace(/\.\*$/, ''), schema));
  }
}

/** `*` is any text and `?` one character, in any letter case. A regular expression could take exponential time. */
function matches(pattern: string, text: string): boolean {
  const [wanted, given] = [[...pattern.toLowerCase()], [...text.toLowerCase()]];
  let [at, star, resumeAt] = [0, -1, 0];
  for (let i = 0; i < given.length; ) {
    if (wanted[at] === '*') [star, resumeAt] = [at++, i];
    else if (wanted[at] === '?' || wanted[at] === given[i]) [at, i] = [at + 1, i + 1];
    else if (star >= 0) [at, i] = [star + 1, ++resumeAt];
    else return false;
  }
  return wanted.slice(at).every((character) => character === '*');
}
