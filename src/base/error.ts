import { withoutUndefined } from './objects.js';
import type { Question } from './question.js';

export interface CopyErrorFields {
  /** The SQLSTATE that the server gives or would give, else a name from docs/errors.md. */
  code: string;
  /** Where the record starts in the source, from 1. For rows and binary data, the row's number. */
  line?: number | undefined;
  column?: string | undefined;
  value?: string | undefined;
  constraint?: string | undefined;
  /** From `importTables`: the table, as the caller named it. */
  table?: string | undefined;
  /** From `importFiles`: the file's name. */
  file?: string | undefined;
  detail?: string | undefined;
  hint?: string | undefined;
  /** With `AMBIGUOUS_FILE` and `UNKNOWN_ENCODING`: what to ask the person who has the file. */
  question?: Question | undefined;
  cause?: unknown;
}

const BRAND = Symbol.for('pg-copy-wasm.CopyError');

/** Every failure but an abort, which rejects with the signal's reason. */
export class CopyError extends Error {
  declare readonly code: string;
  declare readonly line?: number;
  declare readonly column?: string;
  declare readonly value?: string;
  declare readonly constraint?: string;
  declare readonly table?: string;
  declare readonly file?: string;
  /** With `PARTLY_COMMITTED`: the first and the last line of each run of rows that is stored. */
  declare readonly storedLines?: [number, number][];
  /** From `importFiles`: the file of each of those runs. */
  declare readonly storedFiles?: string[];
  declare readonly detail?: string;
  declare readonly hint?: string;
  declare readonly question?: Question;

  constructor(message: string, { cause, ...fields }: CopyErrorFields) {
    super(message, cause === undefined ? undefined : { cause });
    this.name = 'CopyError';
    // In Bun and Safari, every error has its own `line` and `column`, for its place in the program.
    for (const name of ['line', 'column']) Reflect.deleteProperty(this, name);
    Object.assign(this, withoutUndefined(fields));
  }
}

// A console prints an error with its class's name, which a minifier shortens.
Object.defineProperty(CopyError, 'name', { value: 'CopyError' });

// A process may load the package twice, by `import` and by `require`. `instanceof` accepts the errors of both copies.
Object.defineProperty(CopyError.prototype, BRAND, { value: true });
Object.defineProperty(CopyError, Symbol.hasInstance, {
  value(this: typeof CopyError, error: object) {
    return this === CopyError ? BRAND in Object(error) : Object.prototype.isPrototypeOf.call(this.prototype, error);
  },
});

export function invalidOption(message: string, hint?: string): CopyError {
  return new CopyError(message, { code: 'INVALID_OPTION', hint });
}

/** In Jest, the errors that Node itself makes are of another realm, and fail `instanceof`. */
const isError = (value: unknown): value is Error =>
  value instanceof Error || Object.prototype.toString.call(value) === '[object Error]';

export function messageOf(error: unknown): string {
  if (!isError(error)) return String(error);
  // Node reports a host whose every address failed as an AggregateError with no message.
  return error.message || ((error as AggregateError).errors?.map(messageOf).join('; ') ?? error.name);
}

/** Wraps an error that the caller's own code threw, in a source or a callback. */
export function callerFailure(what: string, code: 'SOURCE_FAILED' | 'CALLBACK_FAILED', cause: unknown): CopyError {
  return cause instanceof CopyError ? cause : new CopyError(`${what} failed: ${messageOf(cause)}`, { code, cause });
}

/** A value in a message: quoted, on one line, and cut short. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 100 ? `${text.slice(0, 100)}…` : text);
}

export function checkChoice<T extends string>(name: string, value: T | undefined, choices: readonly T[]): void {
  if (value === undefined || choices.includes(value)) return;
  const list = choices.map((choice) => `'${choice}'`).join(', ');
  throw invalidOption(`${name} must be one of ${list}, not ${quoted(String(value))}`);
}

/** Refuses all but a plain object. A Map has no keys of its own, and would pass for an empty object. */
export function checkRecord(name: string, value: unknown): void {
  if (value === undefined || Object.prototype.toString.call(value) === '[object Object]') return;
  throw invalidOption(`${name} must be a plain object`);
}

/** Refuses options that are not booleans, since the string 'false' would count as true. */
export function checkSwitches<T extends object>(options: T, names: readonly (keyof T & string)[]): void {
  const wrong = names.find((name) => options[name] !== undefined && typeof options[name] !== 'boolean');
  if (wrong) throw invalidOption(`${wrong} must be true or false`);
}

/** Refuses options that belong in `home`. To ignore them would transfer other data than the caller meant. */
export function refuseMisplaced(options: object, names: readonly string[], home: string): void {
  const wrong = names.find((name) => (options as Record<string, unknown>)[name] !== undefined);
  if (wrong) throw invalidOption(`${wrong} belongs in ${home}`);
}

export function checkCount(name: string, value: number | undefined, least = 0): void {
  if (value === undefined || value === Infinity || (Number.isInteger(value) && value >= least)) return;
  throw invalidOption(`${name} must be a whole number of at least ${least}, not ${String(value)}`);
}
