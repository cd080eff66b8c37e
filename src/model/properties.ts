export type Properties = Readonly<Record<string, string>>;

/** Only `true`, in any letter case, is true. */
export function isTrue(value: string | undefined): boolean {
  return value?.trim().toLowerCase() === 'true';
}

export function isFalse(value: string | undefined): boolean {
  return value?.trim().toLowerCase() === 'false';
}

/** A blank value counts as unset. */
export function nonBlank(value: string | undefined): string | undefined {
  return value?.trim() ? value : undefined;
}

export function without(properties: Properties, ...keys: string[]): Properties {
  const unwanted = new Set(keys);
  return Object.fromEntries(Object.entries(properties).filter(([key]) => !unwanted.has(key)));
}

/** The properties that `names` asks for, under its keys. Each of its values is a key of `properties`, or is left out. */
export function renamed(properties: Properties, names: Readonly<Record<string, string>>): Properties {
  return Object.fromEntries(
    Object.entries(names).flatMap(([name, key]) => (properties[key] === undefined ? [] : [[name, properties[key]]])),
  );
}
