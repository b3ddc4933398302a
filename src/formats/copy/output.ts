// Writes rows in COPY's text, CSV or binary format.
import { concatBytes, encodeText, NO_BYTES } from '../../base/bytes.js';
import { invalidOption } from '../../base/error.js';
import { problemError } from '../../base/problem.js';
import type { Warnings } from '../../base/warnings.js';
import type { Batch } from '../../core/batch.js';
import { CellSource } from '../../core/cells.js';
import { FREE_TEXT } from '../../core/kinds.js';
import type { Owner } from '../../core/owner.js';
import type { PlannedColumn, ServerTraits } from '../../core/plan.js';
import type { Slice } from '../../core/slice.js';
import { Writer } from '../../core/writer.js';
import { findEncoding } from '../../input/encodings.js';
import type { Column } from '../../schema/columns.js';
import { closeWithNotes } from '../../schema/notes.js';
import { type TimeOptions, withTimeRules } from '../../schema/times.js';
import { valueProblem } from '../../schema/value-faults.js';
import type { Schema, SchemaField, TableWriter } from '../table.js';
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
  /** One for each field of the schemas that will come. */
  columns: readonly (Column & { escapeFormula?: boolean | undefined })[];
  /** False if the columns' names are made up. */
  named: boolean;
  server?: ServerTraits | undefined;
  /** For the names in the header. */
  escapeFormulas?: boolean | undefined;
  /** Excel takes a file that begins with a bare ID for SYLK. */
  quoteFirstName?: boolean | undefined;
  warnings?: Warnings | undefined;
  times?: TimeOptions | undefined;
}

/** Writes batches in one of COPY's formats. */
export class Output implements TableWriter {
  readonly #owner: Owner;
  readonly #setup: OutputSetup;
  readonly #forced: boolean[];
  #current: { schema: Schema; writer: Writer } | undefined;

  constructor(owner: Owner, setup: OutputSetup) {
    const { dialect, columns, named } = setup;
    if (dialect.header && !named) throw invalidOption('header needs names, and nothing gives them', 'Pass columns.');
    const names = named ? columns.map(({ name }) => name) : undefined;
    this.#forced = chosenColumns(dialect, 'forceQuote', names, columns.length);
    this.#owner = owner;
    this.#setup = setup;
  }

  #writerFor(schema: Schema): Writer {
    if (this.#current?.schema === schema) return this.#current.writer;
    this.#closeWriter();
    const { dialect, columns, server, times = {} } = this.#setup;
    const planned = columns.map(({ type, escapeFormula }, at): PlannedColumn => {
      const { cell, spelling, holds } = schema.fields[at] as SchemaField;
      // The core would print an array of an unknown type in its own way, and only the server knows the right one.
      const staysText = !type.known || (holds === 'text' && dialect.format !== 'binary');
      const asRead = staysText ? FREE_TEXT : holds === 'text' ? type : (holds ?? type);
      return {
        source: cell,
        type: asRead,
        spelling: withTimeRules(spelling, type, times),
        holdsText: holds === 'text',
        forceQuote: this.#forced[at],
        escapeFormula,
      };
    });
    this.#current = { schema, writer: new Writer(this.#owner, { ...dialect, columns: planned, server }) };
    return this.#current.writer;
  }

  #closeWriter(): void {
    if (this.#current) closeWithNotes(this.#current.writer, this.#setup.warnings);
    this.#current = undefined;
  }

  opening(): Uint8Array {
    const { dialect, columns, escapeFormulas: escapeFormula, quoteFirstName } = this.#setup;
    if (dialect.format === 'binary') return binaryHeader();
    if (!dialect.header) return NO_BYTES;
    const names = columns.map(({ name }) => name);
    const batch = new CellSource(this.#owner).load(
      names.join(''),
      Int32Array.from(names, (name) => name.length),
      1,
      1,
    );
    const planned = names.map((_, source) => ({
      source,
      type: FREE_TEXT,
      escapeFormula,
      forceQuote: quoteFirstName && source === 0,
    }));
    const writer = new Writer(this.#owner, { ...dialect, columns: planned });
    writer.write(batch, 0);
    return writer.bytes();
  }

  *write(batch: Batch, schema: Schema): Generator<Slice> {
    const writer = this.#writerFor(schema);
    for (let from = 0; from < batch.rows; ) {
      const { next, fault, column } = writer.write(batch, from);
      if (next > from) yield writer.output();
      if (fault) {
        const value = schema.binary ? null : batch.cell(next, (schema.fields[column] as SchemaField).cell);
        throw problemError(valueProblem(fault, this.#setup.columns[column] as Column, batch.line(next), value));
      }
      from = next;
    }
  }

  closing(): Uint8Array {
    this.#closeWriter();
    return this.#setup.dialect.format === 'binary' ? binaryTrailer() : NO_BYTES;
  }
}

export function* nonEmpty(bytes: Uint8Array): Generator<Uint8Array> {
  if (bytes.length) yield bytes;
}
