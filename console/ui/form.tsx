import type { ComponentChildren, VNode } from 'preact';
import { useId } from 'preact/hooks';
import type { Parent } from './layout.js';

export function Form({ onSubmit, look = 'form', children }: Parent & { onSubmit(): void; look?: string }): VNode {
  const submit = (event: Event): void => {
    event.preventDefault();
    onSubmit();
  };
  return (
    <form class={look} onSubmit={submit}>
      {children}
    </form>
  );
}

interface LabelProps {
  readonly label: string;
  /** The command's flag or the setting's key for the same thing, by which the server's messages name it. */
  readonly flag?: string;
  readonly hint?: string;
  readonly required?: boolean;
  /** At the end of the label's line. */
  readonly beside?: ComponentChildren;
}

function Labelled({ id, label, flag, hint, required, beside, children }: LabelProps & Parent & { id: string }): VNode {
  return (
    <div class="field">
      <div class="row">
        <label for={id}>{label}</label>
        {flag && <code class="muted">{flag}</code>}
        {required && <span class="required">required</span>}
        {beside}
      </div>
      {children}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

interface FieldProps extends LabelProps {
  readonly value: string;
  readonly placeholder?: string;
  /** A required field that the browser lets through empty. */
  readonly mayBeEmpty?: boolean;
  readonly secret?: boolean;
  /** It keeps line breaks, which the browser strips from a one-line box. */
  readonly lines?: boolean;
  /** With `lines`: while it has only one, Enter submits the form and Shift+Enter adds a line. */
  readonly usuallyOneLine?: boolean;
  readonly disabled?: boolean;
  onInput(value: string): void;
}

const MOST_LINES = 10;

export function Field(props: FieldProps): VNode {
  const { value, placeholder, disabled, hint, secret, lines, required, mayBeEmpty, onInput } = props;
  const id = useId();
  const onKeyDown = (event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }): void => {
    if (!props.usuallyOneLine || event.key !== 'Enter' || event.shiftKey || event.isComposing || value.includes('\n'))
      return;
    event.preventDefault();
    event.currentTarget.form?.requestSubmit();
  };
  const box = {
    id,
    value,
    placeholder,
    disabled,
    required: required && !mayBeEmpty,
    'aria-required': required,
    'aria-describedby': hint && `${id}-hint`,
    autocomplete: 'off',
    spellcheck: false,
    onInput: (event: { currentTarget: { value: string } }) => onInput(event.currentTarget.value),
  };
  return (
    <Labelled {...props} id={id}>
      {lines ? (
        <textarea
          {...box}
          onKeyDown={onKeyDown}
          class={secret ? 'secret' : undefined}
          rows={Math.min(value.split('\n').length, MOST_LINES)}
        />
      ) : (
        <input {...box} {...(secret ? { type: 'password' } : { type: 'text' })} />
      )}
    </Labelled>
  );
}

interface CheckProps extends Parent {
  readonly checked: boolean;
  /** For a box whose visible text says too little alone. */
  readonly label?: string;
  readonly disabled?: boolean;
  onChange(checked: boolean): void;
}

export function Check({ checked, label, disabled, onChange, children }: CheckProps): VNode {
  return (
    <label class="choice">
      <input
        type="checkbox"
        aria-label={label}
        checked={checked}
        disabled={disabled}
        onChange={() => onChange(!checked)}
      />
      <span>{children}</span>
    </label>
  );
}

interface SelectProps<Value extends string> {
  readonly label: string;
  readonly value: Value;
  readonly id?: string;
  /** Each value with its label. */
  readonly options: readonly (readonly [Value, string])[];
  onChange(value: Value): void;
}

export function Select<Value extends string>({ id, label, value, options, onChange }: SelectProps<Value>): VNode {
  return (
    <select id={id} aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value as Value)}>
      {options.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

type Options = readonly (readonly [string, string])[];

/** The options, and the value too if it is none of them, as one that was typed into the address may be. */
export function withValue(options: Options, value: string, label: string): Options {
  return options.some(([each]) => each === value) ? options : [...options, [value, label]];
}

export function SelectField<Value extends string>(props: SelectProps<Value> & LabelProps): VNode {
  const id = useId();
  return (
    <Labelled {...props} id={id}>
      <Select {...props} id={id} />
    </Labelled>
  );
}
