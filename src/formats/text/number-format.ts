import { invalid } from '../../model/errors.js';

/** How numbers are written. It is named by the way it writes 1234.5, such as `1.234,5`. */
export interface NumberFormat {
  readonly text: string;
  readonly decimal: string;
  /** The characters that may stand between thousands. Empty if there are none. */
  readonly thousands: string;
  /** A value as `1234.5`, or undefined if it does not fit the format. */
  read(value: string): string | undefined;
}

export const NUMBER_FORMATS = ['1234,5', '1.234,5', '1 234,5', '1,234.5', "1'234.5", '1 234.5'];

/** Spreadsheets put a no-break space, wide or narrow, where a person types a plain one. */
const SPACES = ' \u00a0\u202f';

/** Undefined for the plain form, `1234.5`. */
export function parseNumberFormat(text: string, property: string): NumberFormat | undefined {
  if (text === '1234.5') return undefined;
  if (!NUMBER_FORMATS.includes(text)) {
    throw invalid(`${property} must show how 1234.5 is written: ${NUMBER_FORMATS.join(' or ')}. It is '${text}'`);
  }
  const decimal = text.charAt(text.length - 2);
  const thousands = text.slice(1, -5).replace(' ', SPACES);
  const whole = `\\d+|[1-9]\\d{0,2}(?:[${thousands}]\\d{3})+`;
  const pattern = new RegExp(`^(-?)(${whole})(?:[${decimal}](\\d+))?(e[+-]?\\d+)?$`, 'i');
  return {
    text,
    decimal,
    thousands,
    read(value) {
      const [, sign, digits, fraction, exponent = ''] = pattern.exec(value) ?? [];
      return digits && `${sign}${digits.replace(/\D/g, '')}${fraction ? `.${fraction}` : ''}${exponent}`;
    },
  };
}
