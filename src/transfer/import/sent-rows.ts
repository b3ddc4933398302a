// The server names a row that it refuses by its number in the COPY. This remembers where the
// latest rows came from, in bounded memory.
import { NO_BYTES } from '../../base/bytes.js';
import type { Piece, PieceRow } from './piece.js';

// The server is at most this far behind, since no more fits in the sockets and proxies between us.
const REMEMBERED_BYTES = 24 * 1024 * 1024;
const PIECE_OVERHEAD = 256;

interface Sent {
  piece: Piece;
  firstRow: number;
  weight: number;
}

export class SentRows {
  readonly #sent: Sent[] = [];
  #rows = 0;
  #weight = 0;
  #textBytes = 0;
  /** The pieces before this one have only their lines. */
  #firstWithText = 0;

  add(piece: Piece): void {
    // An entry for each piece would make the heap grow, so most pieces only extend the last entry.
    if (this.#continuesLast(piece)) {
      this.#rows += piece.rows;
      return;
    }
    const weight = piece.bytes.length + PIECE_OVERHEAD;
    this.#sent.push({ piece: { ...piece, bytes: NO_BYTES, recycle: undefined }, firstRow: this.#rows, weight });
    this.#rows += piece.rows;
    this.#weight += weight;
    this.#textBytes += piece.origins.textBytes;
    // Where wide columns are left out, the text is much more than was sent, and must go sooner.
    while (this.#textBytes > REMEMBERED_BYTES && this.#firstWithText < this.#sent.length - 1) this.#forgetOldestText();
    if (this.#weight >= 1.25 * REMEMBERED_BYTES) this.#forgetOldPieces();
  }

  #continuesLast({ layout, origins }: Piece): boolean {
    const last = this.#sent.at(-1);
    if (last?.piece.layout !== layout || last.piece.origins.firstLine === undefined) return false;
    return origins.firstLine === last.piece.origins.firstLine + this.#rows - last.firstRow;
  }

  #forgetOldestText(): void {
    const { piece } = this.#sent[this.#firstWithText++] as Sent;
    this.#textBytes -= piece.origins.textBytes;
    piece.origins = piece.origins.withoutText();
  }

  #forgetOldPieces(): void {
    let count = 0;
    for (const { weight } of this.#sent) {
      if (this.#weight - weight < REMEMBERED_BYTES) break;
      this.#weight -= weight;
      count++;
    }
    while (this.#firstWithText < count) this.#forgetOldestText();
    this.#sent.splice(0, count);
    this.#firstWithText -= count;
  }

  /** `row` counts from 0. */
  find(row: number): PieceRow | undefined {
    const sent = row < this.#rows ? this.#sent.findLast(({ firstRow }) => firstRow <= row) : undefined;
    return sent && { piece: sent.piece, index: row - sent.firstRow };
  }
}
