// Keeps a source's rows, so that they can be read again even from a stream. They gather in a segment in memory, and
// full segments spill to a `SpillStore`. Each entry of a segment is two lengths, a note in JSON, and a batch's cells.

import { concatBytes, decodeText, encodeText, viewOf } from '../base/bytes.js';
import { MISSING } from '../core/batch.js';
import { CellSource } from '../core/cells.js';
import type { Owner } from '../core/owner.js';
import type { Slice } from '../core/slice.js';
import { fileOrigins } from './origins.js';
import { type BadRow, isBad, type Part, type Schema, type SchemaField } from './table.js';

/** Holds a spool's full segments. */
export interface SpillStore {
  /** The caller may reuse the bytes once this resolves. */
  put(segment: Uint8Array): Promise<void>;
  /** Each lasts until the next is asked for. */
  segments(): AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export const SEGMENT_BYTES = 4 * 1024 * 1024;
const LENGTHS_BYTES = 8;
/**
 * Each new key ends a batch, and a batch takes time for every column. So short ones are joined, up to these two limits.
 */
const JOINED_CELLS = 64 * 1024;
const JOINED_BYTES = 1024 * 1024;

interface BatchNote {
  schema: number;
  rows: number;
  width: number;
  /** Each row's line, or only the first if the lines are consecutive. */
  lines: number[];
  texts?: string[] | undefined;
}

const sameField = (a: SchemaField, b: SchemaField | undefined) =>
  a.name === b?.name &&
  a.cell === b.cell &&
  a.holds === b.holds &&
  (a.spelling === b.spelling || JSON.stringify(a.spelling) === JSON.stringify(b.spelling));

/** Whether `later` has the same fields, and then more, each in the next cell. */
const addsKeys = (earlier: Schema, later: Schema): boolean =>
  !!earlier.keyed &&
  !!later.keyed &&
  earlier.fields.every((field, at) => sameField(field, later.fields[at])) &&
  later.fields.every(({ cell }, at) => cell === at);

interface Entry {
  note: BatchNote;
  /** A length for each cell, and then their text. */
  cells: Uint8Array;
}

/** One batch of these rows, at least as wide as each. The cells that a row did not have are missing. */
function joined(entries: readonly Entry[], width: number): Entry {
  const first = entries[0] as Entry;
  if (entries.length === 1 && first.note.width === width) return first;
  const notes = entries.map(({ note }) => note);
  const rows = notes.reduce((sum, note) => sum + note.rows, 0);
  const lengths = new Uint8Array(new Int32Array(rows * width).fill(MISSING).buffer);
  let at = 0;
  const texts = entries.map(({ note, cells }) => {
    const rowBytes = 4 * note.width;
    for (let row = 0; row < note.rows; row++, at += 4 * width)
      lengths.set(cells.subarray(row * rowBytes, (row + 1) * rowBytes), at);
    return cells.subarray(note.rows * rowBytes);
  });
  const lines = notes.flatMap((note) =>
    Array.from({ length: note.rows }, (_, row) => note.lines[row] ?? (note.lines[0] as number) + row),
  );
  const note = {
    ...first.note,
    rows,
    width,
    lines,
    texts: first.note.texts && notes.flatMap((one) => one.texts ?? []),
  };
  return { note, cells: concatBytes([lengths, ...texts]) };
}

export class Spool {
  readonly #store: SpillStore;
  readonly #cells: CellSource;
  readonly #withText: boolean;
  /** Keyed by each schema's JSON, since a source may create equal schemas again and again. */
  readonly #schemaIds = new Map<string, number>();
  readonly #schemas: Schema[] = [];
  /** `fields` is how many the first schema with that id had, or 0 if it must stay. */
  #latest: { schema: Schema; id: number; fields: number } | undefined;
  #segment = new Uint8Array(0);
  #used = 0;
  #spilledBytes = 0;

  /** `withText` keeps each record's text too, for rejects. */
  constructor(owner: Owner, store: SpillStore, withText: boolean) {
    this.#store = store;
    this.#cells = new CellSource(owner);
    this.#withText = withText;
  }

  get bytes(): number {
    return this.#spilledBytes + this.#used;
  }

  /** Whether `flush` is due. */
  get isFull(): boolean {
    return this.#used >= SEGMENT_BYTES;
  }

  add(next: Part | BadRow): void {
    if (isBad(next)) {
      this.#append({ ...next, cells: undefined, problem: { ...next.problem, cause: undefined } });
      return;
    }
    const { batch, schema, origins } = next;
    const each = <T>(of: (row: number) => T) => Array.from({ length: batch.rows }, (_, row) => of(row));
    const lines = batch.isConsecutive ? [batch.line(0)] : each((row) => batch.line(row));
    const texts = this.#withText ? each(origins(batch, true).text) : undefined;
    this.#append(
      { schema: this.#idOf(schema, batch.width), rows: batch.rows, width: batch.width, lines, texts },
      batch.save(),
    );
  }

  /**
   * Each new key makes a schema that adds to the last, and 1,600 of those would have a million fields, and a statement
   * each. So such a schema replaces the last, whose rows then lack its keys, until that would double their width.
   */
  #idOf(schema: Schema, width: number): number {
    const latest = this.#latest;
    if (latest?.schema === schema) return latest.id;
    if (latest && width === schema.fields.length && width <= 2 * latest.fields && addsKeys(latest.schema, schema)) {
      this.#schemas[latest.id] = latest.schema = schema;
      return latest.id;
    }
    const json = JSON.stringify(schema);
    if (!this.#schemaIds.has(json)) this.#schemaIds.set(json, this.#schemas.push(schema) - 1);
    const id = this.#schemaIds.get(json) as number;
    // An id that came before may have been given a later schema since. And a spare cell must not pass for a new key's.
    const mayGrow = this.#schemas[id] === schema && width === schema.fields.length;
    this.#latest = { schema, id, fields: mayGrow ? width : 0 };
    return id;
  }

  #append(note: BatchNote | BadRow, cells?: Slice): void {
    const json = encodeText(JSON.stringify(note));
    const start = this.#used;
    const end = this.#used + LENGTHS_BYTES + json.length + (cells?.length ?? 0);
    if (end > this.#segment.length) {
      // Most sources are small, and the rest soon reach a whole segment and one more entry.
      const larger = new Uint8Array(Math.min(16 * end, end + SEGMENT_BYTES));
      larger.set(this.#segment.subarray(0, start));
      this.#segment = larger;
    }
    viewOf(this.#segment).setUint32(start, json.length);
    viewOf(this.#segment).setUint32(start + 4, cells?.length ?? 0);
    this.#segment.set(json, start + LENGTHS_BYTES);
    if (cells) this.#segment.set(cells.view(), end - cells.length);
    this.#used = end;
  }

  async flush(): Promise<void> {
    await this.#store.put(this.#segment.subarray(0, this.#used));
    this.#spilledBytes += this.#used;
    this.#used = 0;
  }

  /** All that has been added, in order. Add nothing meanwhile. */
  async *replay(): AsyncGenerator<Part | BadRow> {
    for await (const segment of this.#store.segments()) yield* this.#entriesOf(segment);
    yield* this.#entriesOf(this.#segment.subarray(0, this.#used));
  }

  *#entriesOf(segment: Uint8Array): Generator<Part | BadRow> {
    let waiting: Entry[] = [];
    let rows = 0;
    let bytes = 0;
    for (let at = 0, view = viewOf(segment); at < segment.length; ) {
      const noteAt = at + LENGTHS_BYTES;
      const cellsAt = at + LENGTHS_BYTES + view.getUint32(at);
      at = cellsAt + view.getUint32(at + 4);
      const note: BatchNote | BadRow = JSON.parse(decodeText(segment.subarray(noteAt, cellsAt)));
      const first = waiting[0]?.note;
      const joins =
        !('problem' in note) &&
        note.schema === first?.schema &&
        this.#schemas[note.schema]?.keyed &&
        (rows + note.rows) * note.width <= JOINED_CELLS &&
        bytes + at - cellsAt <= JOINED_BYTES;
      if (first && !joins) {
        yield this.#partOf(waiting);
        waiting = [];
        rows = 0;
        bytes = 0;
      }
      if ('problem' in note) {
        yield note;
        continue;
      }
      waiting.push({ note, cells: segment.subarray(cellsAt, at) });
      rows += note.rows;
      bytes += at - cellsAt;
    }
    if (waiting.length > 0) yield this.#partOf(waiting);
  }

  #partOf(entries: readonly Entry[]): Part {
    const schema = this.#schemas[(entries[0] as Entry).note.schema] as Schema;
    const widest = entries.reduce((most, { note }) => Math.max(most, note.width), 0);
    const { note, cells } = joined(
      entries,
      schema.fields.reduce((most, { cell }) => Math.max(most, cell + 1), widest),
    );
    const { rows, width, lines, texts } = note;
    const origins: Part['origins'] = (batch, withText) => {
      const found = fileOrigins(batch, false);
      const { start } = batch;
      if (!withText || !texts) return found;
      const text = (row: number) => texts[start + row] as string;
      const textBytes = Math.ceil((cells.length * batch.rows) / rows);
      return { line: found.line, text, cell: found.cell, textBytes, withoutText: () => found };
    };
    return { batch: this.#cells.restore(cells, rows, width, lines), schema, origins };
  }
}
