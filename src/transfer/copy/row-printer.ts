// The values of a source's row as text, for a reject or an error. Only those rows are ever printed.

import { parseSync } from '../../codec/parse.js';
import type { Batch, Origins } from '../../core/batch.js';
import { type CoreType, FREE_TEXT } from '../../core/kinds.js';
import type { Owner } from '../../core/owner.js';
import type { ServerTraits } from '../../core/plan.js';
import { Writer } from '../../core/writer.js';
import { resolveDialect } from '../../formats/copy/dialect.js';
import { binaryHeader } from '../../formats/copy/output.js';
import { RecordReader } from '../../formats/copy/records.js';
import { linesOnly, type RowOrigins } from '../import/feed.js';
import type { Wire } from '../options.js';

export interface RowForm {
  wire: Wire;
  width: number;
  maxRowBytes: number;
  server: ServerTraits;
  /** The columns that are loaded. `type` is missing where the core cannot print the cell. */
  cells: { source: number; type: CoreType | 'text' | undefined }[];
}

export function rowReader(owner: Owner, { wire, width, maxRowBytes }: RowForm): RecordReader {
  const known = { names: undefined, types: undefined, width };
  return new RecordReader(owner, { dialect: resolveDialect({ format: wire }, 'read'), known, maxRowBytes });
}

export class RowPrinter {
  readonly #owner: Owner;
  readonly #form: RowForm;
  #tools: { reader: RecordReader; writer: Writer } | undefined;
  /** A reject asks for one of a row's values, and then for all. */
  #last: { origins: Origins; row: number; values: (string | null)[] } | undefined;

  constructor(owner: Owner, form: RowForm) {
    this.#owner = owner;
    this.#form = form;
  }

  #createTools() {
    const { wire, cells, server } = this.#form;
    const reader = rowReader(this.#owner, this.#form);
    if (wire === 'binary') reader.push(binaryHeader());
    const columns = cells.map(({ source, type }) => ({
      source: type ? source : { constant: null },
      type: typeof type === 'object' ? type : FREE_TEXT,
      holdsText: typeof type !== 'object',
    }));
    return {
      reader,
      writer: new Writer(this.#owner, { format: 'text', delimiter: '\t', null: '\\N', columns, server }),
    };
  }

  #values(origins: Origins, row: number): (string | null)[] {
    if (this.#last?.origins === origins && this.#last.row === row) return this.#last.values;
    this.#tools ??= this.#createTools();
    const { reader, writer } = this.#tools;
    reader.push(origins.bytes(row));
    if (this.#form.wire === 'text') reader.push(Uint8Array.of(10));
    writer.write(reader.next() as Batch, 0);
    const line = writer.bytes();
    const values = (parseSync(line, { format: 'text', maxRowBytes: line.length + 1 })[0] ?? []) as (string | null)[];
    this.#last = { origins, row, values };
    return values;
  }

  origins(batch: Batch, from: number, to: number, withText: boolean): RowOrigins {
    const first = batch.line(from);
    const lines = linesOnly((row) => first + row);
    if (!withText) return lines;
    const origins = batch.origins(from, to, true);
    const placeOf = (source: number) => this.#form.cells.findIndex((cell) => cell.source === source && cell.type);
    return {
      line: lines.line,
      text: (row) => JSON.stringify(this.#values(origins, row)),
      cell: (row, source) => this.#values(origins, row)[placeOf(source)],
      textBytes: origins.textBytes,
      withoutText: () => lines,
    };
  }
}
