// Which row of a key wins depends on their order. So while a row is held, later rows with its key
// wait behind it.
import { type Piece, type PieceRow, rowsOf } from '../piece.js';
import type { RowWriter } from './writes.js';

interface Queue {
  first: PieceRow;
  behind: Set<PieceRow>;
}

export class KeyOrder {
  readonly #writer: RowWriter;
  readonly #queues = new Map<string, Queue>();
  readonly #keys = new WeakMap<Piece, (string | null)[]>();

  constructor(writer: RowWriter) {
    this.#writer = writer;
  }

  async #learnKeys(piece: Piece): Promise<void> {
    if (!this.#keys.has(piece)) this.#keys.set(piece, (await this.#writer.keysOf?.(rowsOf(piece))) ?? []);
  }

  #keyOf({ piece, index }: PieceRow): string | undefined {
    return this.#keys.get(piece)?.[index] ?? undefined;
  }

  #queueOf(row: PieceRow): Queue | undefined {
    const key = this.#keyOf(row);
    return key === undefined ? undefined : this.#queues.get(key);
  }

  async hold(row: PieceRow): Promise<void> {
    await this.#learnKeys(row.piece);
    const key = this.#keyOf(row);
    if (key !== undefined && !this.#queues.has(key)) this.#queues.set(key, { first: row, behind: new Set() });
  }

  /** Returns the rows that may go now. `onWait` hears of the others. */
  async admit(rows: readonly PieceRow[], onWait: (row: PieceRow) => void): Promise<readonly PieceRow[]> {
    if (this.#queues.size === 0) return rows;
    for (const piece of new Set(rows.map(({ piece }) => piece))) await this.#learnKeys(piece);
    return rows.filter((row) => {
      const queue = this.#queueOf(row);
      if (!queue || queue.first === row) return true;
      queue.behind.add(row);
      onWait(row);
      return false;
    });
  }

  hasRowsBehind(row: PieceRow): boolean {
    return !!this.#queueOf(row)?.behind.size;
  }

  /** For a held row that is now loaded or bad. Returns the rows that waited for it. */
  release(row: PieceRow): PieceRow[] {
    const queue = this.#queueOf(row);
    if (!queue) return [];
    this.#queues.delete(this.#keyOf(row) as string);
    return [...queue.behind];
  }
}
