import { concatBytes, encodeText, NO_BYTES } from '../../base/bytes.js';
import { type CopyError, invalidOption } from '../../base/error.js';
import { problemError } from '../../base/problem.js';
import type { Batch } from '../../core/batch.js';
import { CellSource } from '../../core/cells.js';
import type { Fault } from '../../core/faults.js';
import { FREE_TEXT } from '../../core/kinds.js';
import type { Owner } from '../../core/owner.js';
import type { PlannedColumn, ServerTraits } from '../../core/plan.js';
import { Writer, type Written } from '../../core/writer.js';
import { findEncoding } from '../../input/encodings.js';
import type { Column } from '../../schema/columns.js';
import { valueProblem } from '../../schema/value-faults.js';
import { chosenColumns, type Dialect, type FullDialect, resolveDialect } from './dialect.js';

export const binaryHeader = (): Uint8Array =>
  concatBytes([encodeText('PGCOPY\n'), Uint8Array.of(0xff, 13, 10), new Uint8Array(9)]);

export const binaryTrailer = (): Uint8Array => Uint8Array.of(0xff, 0xff);

export function outputDialect(given: Dialect): FullDialect {
  const dialect = resolveDialect(given, 'write');
  if (findEncoding(dialect.encoding, true).label === 'utf-8') return dialect;
  throw invalidOption(
    `the codec writes UTF-8, not ${dialect.encoding}`,
    'exportFile can have the server write another encoding.',
  );
}

export interface OutputSetup {
  dialect: FullDialect;
  columns: readonly (Column & { plan?: Partial<PlannedColumn> | undefined })[];
  /** False if the columns' names are made up. */
  named: boolean;
  /** Whether the batches are binary. */
  binary: boolean;
  server?: ServerTraits | undefined;
  verbatim?: boolean | undefined;
  escapeFormulas?: boolean | undefined;
}

type Stopped = Written & { fault: Fault };

/** Writes batches in a dialect, between its opening and its closing. */
export class Output {
  readonly #owner: Owner;
  readonly #setup: OutputSetup;
  readonly #writer: Writer;

  constructor(owner: Owner, setup: OutputSetup) {
    const { dialect, columns, named, server, verbatim } = setup;
    if (dialect.header && !named) throw invalidOption('header needs names, and nothing gives them', 'Pass columns.');
    const forced = chosenColumns(
      dialect,
      'forceQuote',
      named ? columns.map(({ name }) => name) : undefined,
      columns.length,
    );
    this.#owner = owner;
    this.#setup = setup;
    const planned = columns.map(({ type, plan }, source) => ({
      source,
      // The core would print such an array in its own way, and only the server knows the right one.
      type: type.known ? type : FREE_TEXT,
      forceQuote: forced[source],
      ...plan,
    }));
    this.#writer = new Writer(owner, { ...dialect, columns: planned, server, verbatim });
  }

  /** Empty where the dialect has none. */
  opening(): Uint8Array {
    const { dialect, columns, escapeFormulas: escapeFormula } = this.#setup;
    if (dialect.format === 'binary') return binaryHeader();
    if (!dialect.header) return NO_BYTES;
    const names = columns.map(({ name }) => name);
    const batch = new CellSource(this.#owner).load(
      names.join(''),
      Int32Array.from(names, (name) => name.length),
      1,
      1,
    );
    const planned = names.map((_, source) => ({ source, type: FREE_TEXT, escapeFormula }));
    const writer = new Writer(this.#owner, { ...dialect, columns: planned });
    writer.write(batch, 0);
    return writer.bytes();
  }

  /** The rows before a bad one come first, and then it throws. */
  *write(batch: Batch): Generator<Uint8Array> {
    const stopped = yield* this.writeUntilFault(batch);
    if (stopped) throw this.error(batch, stopped);
  }

  *writeUntilFault(batch: Batch): Generator<Uint8Array, Stopped | undefined> {
    for (let from = 0; from < batch.rows; ) {
      const { next, fault, column } = this.#writer.write(batch, from);
      if (next > from) yield this.#writer.bytes();
      if (fault) return { next, fault, column };
      from = next;
    }
    return undefined;
  }

  error(batch: Batch, { next, fault, column }: Stopped): CopyError {
    const value = this.#setup.binary ? null : batch.cell(next, column);
    return problemError(valueProblem(fault, this.#setup.columns[column] as Column, batch.line(next), value));
  }

  closing(): Uint8Array {
    return this.#setup.dialect.format === 'binary' ? binaryTrailer() : NO_BYTES;
  }
}

export function* nonEmpty(bytes: Uint8Array): Generator<Uint8Array> {
  if (bytes.length) yield bytes;
}
