// Turns Drizzle's rows into rows by column name, with the values that its `insert` would send.
import { CopyError, messageOf, quoted } from '../base/error.js';
import { asProblem } from '../base/problem.js';
import type { RowConverter } from '../formats/rows/reader.js';
import { isObjectRow } from '../formats/rows/row-packer.js';
import type { Field } from './table.js';

/** Records which columns got a default in which rows, from the time a row is converted until it is staged. */
export class DefaultLog {
  /** Each run lasts until the next one's line. */
  #runs: { line: number; columns: readonly string[] }[] = [{ line: 0, columns: [] }];
  #first = 0;

  add(line: number, columns: readonly string[]): void {
    const last = this.#runs.at(-1)?.columns;
    if (last?.length !== columns.length || last.some((name, at) => name !== columns[at]))
      this.#runs.push({ line, columns });
  }

  /** The columns that got a default at this line. Lines must be asked for in order, since earlier ones are dropped. */
  readonly at = (line: number): readonly string[] => {
    while ((this.#runs[this.#first + 1]?.line ?? Infinity) <= line) this.#first++;
    if (2 * this.#first > this.#runs.length) {
      this.#runs = this.#runs.slice(this.#first);
      this.#first = 0;
    }
    return this.#runs[this.#first]?.columns ?? [];
  };
}

const NO_OBJECT = { code: '22P04', reason: "a row must be an object with the table's properties" };

function failure(cause: unknown, { key, name }: Field) {
  if (cause instanceof CopyError) return asProblem(cause);
  const reason = `Drizzle could not make the value of ${quoted(key)}: ${messageOf(cause)}`;
  return { code: 'INVALID_VALUE', reason, column: name, cause };
}

export function rowConverter(fields: readonly Field[], log: DefaultLog | undefined): RowConverter {
  // A property may be called "constructor".
  const isInherited = fields.map(({ key }) => key in Object.prototype);
  return (given, line) => {
    if (!isObjectRow(given)) return NO_OBJECT;
    const row: Record<string, unknown> = {};
    const defaulted: string[] = [];
    for (let at = 0; at < fields.length; at++) {
      const field = fields[at] as Field;
      const value = isInherited[at] && !Object.hasOwn(given, field.key) ? undefined : given[field.key];
      try {
        if (value !== undefined) row[field.name] = field.toStored(value);
        else if (field.makeDefault) {
          row[field.name] = field.toStored(field.makeDefault() ?? null);
          defaulted.push(field.name);
        }
      } catch (cause) {
        return failure(cause, field);
      }
    }
    log?.add(line, defaulted);
    return { row };
  };
}
