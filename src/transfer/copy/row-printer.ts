// The values of a source's row as text, for a reject or an error. Only those rows are ever printed.

import { parseSync } from '../../codec/parse.js';
import type { Batch, Records } from '../../core/batch.js';
import { type CoreType, FREE_TEXT } from '../../core/kinds.js';
import type { Owner } from '../../core/owner.js';
import type { ServerTraits } from '../../core/plan.js';
import { Writer } from '../../core/writer.js';
import { binaryHeader } from '../../formats/copy/output.js';
import type { RecordReader } from '../../formats/copy/records.js';
import { linesOnly, type RowOrigins } from '../../formats/origins.js';
import { serverRecords } from '../export/fetch.js';
import type { Wire } from '../options.js';

export interface RowPrinterSetup {
  wire: Wire;
  names: readonly string[];
  maxRowBytes: number;
  server: ServerTraits;
  /** The columns that are loaded. `type` is missing where the core cannot print the cell. */
  cells: { source: number; type: CoreType | 'text' | undefined }[];
}

export class RowPrinter {
  readonly #owner: Owner;
  readonly #setup: RowPrinterSetup;
  #tools: { reader: RecordReader; writer: Writer } | undefined;
  /** A reject asks for one of a row's values, and then for all. */
  #last: { records: Records; row: number; values: (string | null)[] } | undefined;

  constructor(owner: Owner, setup: RowPrinterSetup) {
    this.#owner = owner;
    this.#setup = setup;
  }

  #createTools() {
    const { wire, names, maxRowBytes, cells, server } = this.#setup;
    const reader = serverRecords(this.#owner, wire, names, maxRowBytes);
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

  #values(records: Records, row: number): (string | null)[] {
    if (this.#last?.records === records && this.#last.row === row) return this.#last.values;
    this.#tools ??= this.#createTools();
    const { reader, writer } = this.#tools;
    reader.push(records.bytes(row));
    if (this.#setup.wire === 'text') reader.push(Uint8Array.of(10));
    writer.write(reader.next() as Batch, 0);
    const line = writer.bytes();
    const values = (parseSync(line, { format: 'text', maxRowBytes: line.length + 1 })[0] ?? []) as (string | null)[];
    this.#last = { records, row, values };
    return values;
  }

  origins(batch: Batch, withText: boolean): RowOrigins {
    const first = batch.line(0);
    const lines = linesOnly((row) => first + row);
    if (!withText) return lines;
    const records = batch.records(true);
    const placeOf = (source: number) => this.#setup.cells.findIndex((cell) => cell.source === source && cell.type);
    return {
      line: lines.line,
      text: (row) => JSON.stringify(this.#values(records, row)),
      cell: (row, source) => this.#values(records, row)[placeOf(source)],
      textBytes: records.textBytes,
      withoutText: () => lines,
    };
  }
}
