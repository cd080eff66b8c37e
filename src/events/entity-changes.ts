import type { Entity } from '../model/entity.js';
import type { Properties } from '../model/properties.js';
import { maskProperty } from '../support/secrets.js';
import { MAX_LISTED } from './record.js';

export interface BeforeAndAfter<T> {
  readonly before?: T;
  readonly after?: T;
}

/** Each field is present only if it changed. */
export interface EntityChanges {
  /** The changed ones: a new property is only in `after`, and a removed one only in `before`. */
  readonly properties?: BeforeAndAfter<Properties> & { readonly unlisted?: number };
  readonly comment?: BeforeAndAfter<string>;
}

const MAX_TEXT_LENGTH = 500;

function shorten(text: string): string {
  return text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}…` : text;
}

function shown(properties: Properties, keys: readonly string[]): Properties {
  return Object.fromEntries(
    keys
      .filter((key) => Object.hasOwn(properties, key))
      // Masking reads further than is kept, so that it recognises a secret which the cut would divide.
      .map((key) => [shorten(key), shorten(maskProperty(key, (properties[key] ?? '').slice(0, 10 * MAX_TEXT_LENGTH)))]),
  );
}

function changedProperties(before: Properties, after: Properties): EntityChanges['properties'] {
  const changed = Object.keys(after).filter((key) => before[key] !== after[key]);
  for (const key of Object.keys(before)) if (!Object.hasOwn(after, key)) changed.push(key);
  if (changed.length === 0) return undefined;
  const listed = changed.splice(0, MAX_LISTED);
  return { before: shown(before, listed), after: shown(after, listed), unlisted: changed.length || undefined };
}

/** What a create or a change did to an entity, for its event. Secrets are masked, and long texts cut short. */
export function entityChanges(before: Entity | undefined, after: Entity): EntityChanges {
  const [was, is] = [before?.comment, after.comment];
  return {
    properties: changedProperties(before?.properties ?? {}, after.properties),
    comment: was === is ? undefined : { before: was && shorten(was), after: is && shorten(is) },
  };
}
