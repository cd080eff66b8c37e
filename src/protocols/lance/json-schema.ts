import { type ArrowField, type ArrowType, TIME_UNITS } from '../../formats/lance/arrow-schema.js';
import type { Properties } from '../../model/properties.js';

interface JsonType {
  readonly type: string;
  readonly length?: number;
  readonly fields?: readonly JsonField[];
}

interface JsonField {
  readonly name: string;
  readonly nullable: boolean;
  readonly type: JsonType;
  readonly metadata?: Properties;
}

const floatNames = new Map<unknown, string>([
  ['HALF', 'float16'],
  ['SINGLE', 'float32'],
  ['DOUBLE', 'float64'],
]);

/** Spelled as Lance's own directory namespace spells it, which is what clients parse. */
function typeOf(type: ArrowType): JsonType {
  const unit = [...TIME_UNITS].find(([, name]) => name === type.unit)?.[0];
  switch (type.name) {
    case 'int':
      return { type: `${type.isSigned ? '' : 'u'}int${type.bitWidth}` };
    case 'floatingpoint':
      return { type: floatNames.get(type.precision) ?? type.name };
    case 'decimal':
      return { type: `decimal${type.bitWidth}`, length: Number(type.precision) * 1000 + Number(type.scale) };
    case 'date':
      return { type: type.unit === 'DAY' ? 'date32' : 'date64' };
    case 'time':
      return { type: `time${type.bitWidth}` };
    case 'timestamp':
      return { type: unit === 'us' && !type.timezone ? 'timestamp' : `timestamp:${unit}:${type.timezone ?? '-'}` };
    case 'duration':
      return { type: `duration:${unit}` };
    case 'fixedsizebinary':
      return { type: 'fixed_size_binary', length: type.byteWidth };
    case 'fixedsizelist':
      return { type: 'fixed_size_list', length: type.listSize };
    default:
      return { type: type.name.replace(/^large(?=[a-z])/, 'large_') };
  }
}

/** A field as the namespace protocol describes it. */
export function toJsonField({ name, nullable, type, children, metadata }: ArrowField): JsonField {
  const fields = children.length > 0 || type.name === 'struct' ? children.map(toJsonField) : undefined;
  return { name, nullable, type: { ...typeOf(type), fields }, metadata };
}
