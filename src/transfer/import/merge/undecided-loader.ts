// A plain import into a table that refers to itself. Objects with other keys may need another
// statement, which only segments survive. So their first rows wait, to show whether they do.
import type { BadRow } from '../../../formats/table.js';
import { type Counts, type Loader, type Piece, shareStatement, weightOf } from '../piece.js';

const WAITING_BYTES = 32 * 1024 * 1024;
const [ROW_OVERHEAD, PIECE_OVERHEAD] = [4, 512];

export class UndecidedLoader implements Loader {
  readonly #stream: Loader;
  readonly #segments: Loader;
  readonly #waiting: Piece[] = [];
  #weight = 0;
  #chosen: Loader | undefined;

  constructor(stream: Loader, segments: Loader) {
    this.#stream = stream;
    this.#segments = segments;
  }

  get splitsPieces(): boolean {
    return this.#chosen?.splitsPieces ?? true;
  }

  get counts(): Counts {
    return (this.#chosen ?? this.#stream).counts;
  }

  get statements(): number {
    return this.#chosen?.statements ?? 0;
  }

  async #choose(loader: Loader): Promise<Loader> {
    this.#chosen ??= loader;
    for (const piece of this.#waiting.splice(0)) await this.#chosen.send(piece);
    return this.#chosen;
  }

  async send(piece: Piece): Promise<void> {
    if (this.#chosen) return this.#chosen.send(piece);
    this.#waiting.push(piece);
    this.#weight += weightOf(piece) + ROW_OVERHEAD * piece.rows + PIECE_OVERHEAD;
    if (!shareStatement(this.#waiting[0] as Piece, piece)) await this.#choose(this.#segments);
    else if (!piece.layout.mayChange || this.#weight >= WAITING_BYTES) await this.#choose(this.#stream);
  }

  async refuse(row: BadRow): Promise<void> {
    return (await this.#choose(this.#stream)).refuse(row);
  }

  async pause(): Promise<void> {
    await this.#chosen?.pause();
  }

  async finish<T>(next: () => Promise<T>): Promise<T> {
    return (await this.#choose(this.#stream)).finish(next);
  }
}
