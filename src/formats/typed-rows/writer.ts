// Encodes entries as the frames of the typed rows format.
import { concatBytes, encodeText, viewOf } from '../../base/bytes.js';
import { CELL_FLAGS, type Entries, ERROR_CELL, EXACT, LENGTHS_BYTES, type Row, SIGNATURE, VERSION } from './entries.js';

/** A frame of rows ends once it has this many characters and cells. */
const FRAME_SIZE = 48 * 1024;

function frame(note: object, text = ''): Uint8Array {
  const json = encodeText(JSON.stringify(note));
  const bytes = encodeText(text);
  const whole = concatBytes([new Uint8Array(LENGTHS_BYTES), json, bytes]);
  viewOf(whole).setUint32(0, json.length);
  viewOf(whole).setUint32(4, bytes.length);
  return whole;
}

class RowsFrame {
  #rows: number[][] = [];
  #text = '';
  #numbers = 0;

  get isFull(): boolean {
    return this.#text.length + this.#numbers >= FRAME_SIZE;
  }

  add({ line, cells, exact, errorCells, text }: Row, delimiter: string): void {
    const codes = cells.map((cell) => (cell === null ? -1 : cell.length * CELL_FLAGS));
    for (const at of exact) if (cells[at] !== null) (codes[at] as number) |= EXACT;
    for (const at of errorCells) if (cells[at] !== null) (codes[at] as number) |= ERROR_CELL;
    // Most records are just their cells, and need not be sent twice.
    const isImplied = text === cells.join(delimiter);
    this.#rows.push([line, isImplied ? -1 : text.length, ...codes]);
    this.#text += cells.join('') + (isImplied ? '' : text);
    this.#numbers += 2 + cells.length;
  }

  *take(): Generator<Uint8Array> {
    if (this.#rows.length === 0) return;
    const bytes = frame({ type: 'rows', rows: this.#rows }, this.#text);
    this.#rows = [];
    this.#text = '';
    this.#numbers = 0;
    yield bytes;
  }
}

export async function* writeTypedRows(entries: Entries): AsyncGenerator<Uint8Array> {
  const rows = new RowsFrame();
  let delimiter = ',';
  yield encodeText(SIGNATURE + String.fromCharCode(VERSION));
  for await (const run of entries) {
    for (const entry of run) {
      if (entry.type === 'start') delimiter = entry.delimiter;
      if (entry.type === 'row') rows.add(entry, delimiter);
      if (entry.type !== 'row' || rows.isFull) yield* rows.take();
      if (entry.type === 'row') continue;
      yield frame({ ...entry, text: undefined, exact: undefined }, 'text' in entry ? entry.text : '');
    }
  }
}
