// Recognises credentials in names and text.

export const MASK = '[masked]';

const SECRET_WORD =
  '(?:pass(?:word|wd|phrase)|[._-]pwd|secret|token|credentials?|authorization|(?:access|account|api|private|secret)[._-]?key(?:[._-]?id)?)';
export const SECRET_NAME = new RegExp(`${SECRET_WORD}$`, 'i');
const ASSIGNED = String.raw`${SECRET_WORD}\\?["']?[ \t]{0,3}[=:][ \t]{0,3}`;

// In each, the second group is the credential. None can scan a stretch of text more than a bounded number of times.
export const PATTERNS = [
  new RegExp(String.raw`(${ASSIGNED}")((?:[^"\\\n]|\\.){1,4096})`, 'gi'),
  new RegExp(String.raw`(${ASSIGNED}')([^'\n]+)`, 'gi'),
  new RegExp(String.raw`(${ASSIGNED}(?:\\")?(?:(?:bearer|basic) )?)([^\s"'&,;\\]+)`, 'gi'),
  /(:\/\/[^\s/:@]{0,256}:)([^\s/]{1,256})(?=@)/g,
  /([?&](?:sig|[\w-]{0,16}signature)=)([^\s"'&]+)/gi,
  /(\bBearer )([\w.~+/=-]{16,})/g,
  /(\b)((?:AKIA|ASIA)[A-Z0-9]{16})\b/g,
  /((?<![\w-]))(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)/g,
];

/** A script's `TOKEN=$API_TOKEN` or `TOKEN=$(cat file)` says where a credential is, not what it is. */
export const SHELL_REFERENCE = /^\$(?:[({]|\d$|[A-Z_][A-Z\d_]*(?:$|[\s;]))/;

export function isSecretValue(value: string): boolean {
  return !/^\s*(?:(?:true|false|null|none)\s*)?$/i.test(value);
}

export function maskPatterns(text: string): string {
  const mask = (whole: string, before: string, value: string): string =>
    isSecretValue(value) && !SHELL_REFERENCE.test(value) ? before + MASK : whole;
  return PATTERNS.reduce((masked, pattern) => masked.replace(pattern, mask), text);
}

/** Wider than `SECRET_NAME`: properties carry names such as `fs.azure.account.key.lake` and `s3.sse.key`. */
const SECRET_PROPERTY = new RegExp(
  `${SECRET_WORD}|(?:storage|sse|encryption|signing|sas|auth|client).{0,100}key`,
  'is',
);

export function isSecretProperty(name: string): boolean {
  return SECRET_PROPERTY.test(name);
}

/** A property's value as it may be recorded: hidden whole if its name suggests a secret, else where it looks like one. */
export function maskProperty(name: string, value: string): string {
  return SECRET_PROPERTY.test(name) && isSecretValue(value) ? MASK : maskPatterns(value);
}
