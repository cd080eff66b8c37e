import { z } from 'zod';

/** A schema without its optional, default and transform wrappers. */
export function innerSchema(schema: z.core.$ZodType): z.core.$ZodType {
  if (schema instanceof z.ZodPipe) return innerSchema(schema.in);
  const { def } = schema._zod;
  return 'innerType' in def ? innerSchema(def.innerType as z.core.$ZodType) : schema;
}

/** Converts text from a query or the environment to a schema's type. Other text is returned for the schema to refuse. */
export function coerceText(schema: z.core.$ZodType, text: string): unknown {
  const trimmed = text.trim();
  switch (innerSchema(schema)._zod.def.type) {
    case 'number':
      return /^-?\d+(\.\d+)?$/.test(trimmed) ? Number(trimmed) : text;
    case 'boolean':
      return /^(true|false)$/i.test(trimmed) ? trimmed.toLowerCase() === 'true' : text;
    case 'array':
      return trimmed.startsWith('[') ? jsonOr(text) : trimmed.split(/\s*,\s*/).filter(Boolean);
    case 'record':
    case 'object':
      return jsonOr(text);
    default:
      return text;
  }
}

function jsonOr(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
