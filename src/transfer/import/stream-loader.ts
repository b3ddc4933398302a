// The plain import: rows stream into one COPY, or a new one when the wire changes, and the first
// bad row ends it all.
import { problemError } from '../../codec/errors.js';
import type { BadRow } from '../../detect/file.js';
import { CopyStatement } from './copy-statement.js';
import type { LoadContext } from './feed.js';
import { type Counts, isServerError, type Loader, type Piece, serverProblem } from './piece.js';

// The server names a row that it refuses by its number. It is at most this far behind, since no
// more fits in the sockets and proxies between us.
const REMEMBERED_BYTES = 24 * 1024 * 1024;
const PIECE_OVERHEAD = 256;

interface Sent {
  piece: Piece;
  firstRow: number;
  weight: number;
}

export class StreamLoader implements Loader {
  readonly splitsPieces = false;
  readonly counts: Counts = { loaded: 0, updated: 0 };
  statements = 0;
  readonly #context: LoadContext;
  #copy: CopyStatement | undefined;
  #sent: Sent[] = [];
  #sentWeight = 0;
  #rows = 0;

  constructor(context: LoadContext) {
    this.#context = context;
  }

  async send(piece: Piece): Promise<void> {
    const { layout, wire, bytes } = piece;
    if (this.#copy && (this.#copy.wire !== wire || this.#copy.layout.columns !== layout.columns)) await this.pause();
    this.#copy ??= this.#start(piece);
    this.#remember(piece);
    await this.#copy.write(bytes);
  }

  #start({ layout, wire }: Piece): CopyStatement {
    const copy = new CopyStatement(this.#context, layout, wire);
    // The import may be waiting on its source, and must hear of this all the same.
    copy.channel.onRefusal((error) => this.#context.lease.abort(this.#locate(error, copy)));
    [this.#sent, this.#sentWeight, this.#rows] = [[], 0, 0];
    this.statements++;
    return copy;
  }

  #remember(piece: Piece): void {
    const weight = piece.bytes.length + PIECE_OVERHEAD;
    this.#sent.push({ piece: { ...piece, bytes: new Uint8Array() }, firstRow: this.#rows, weight });
    this.#rows += piece.rows;
    this.#sentWeight += weight;
    if (this.#sentWeight < 1.25 * REMEMBERED_BYTES) return;
    let forgotten = 0;
    for (const { weight: oldest } of this.#sent) {
      if (this.#sentWeight - oldest < REMEMBERED_BYTES) break;
      this.#sentWeight -= oldest;
      forgotten++;
    }
    this.#sent.splice(0, forgotten);
  }

  #locate(error: unknown, { layout }: CopyStatement): unknown {
    if (!isServerError(error)) return error;
    const row = (error.line ?? 0) - 1;
    const sent = row < this.#rows ? this.#sent.findLast(({ firstRow }) => firstRow <= row) : undefined;
    return problemError(serverProblem(error, layout, sent && { piece: sent.piece, index: row - sent.firstRow }));
  }

  /** The server may be about to refuse an earlier row, which is then the first bad one. */
  async refuse({ problem }: BadRow): Promise<void> {
    const copy = this.#copy;
    const earlier = copy && (await this.#context.lease.wait(copy.channel.fail()));
    throw copy && earlier ? this.#locate(earlier, copy) : problemError(problem);
  }

  async pause(): Promise<void> {
    await this.finish(async () => {});
  }

  async finish<T>(next: () => Promise<T>): Promise<T> {
    const copy = this.#copy;
    this.#copy = undefined;
    if (!copy) return this.#context.lease.wait(next());
    const [loaded, result] = await copy.end(next);
    this.counts.loaded += loaded;
    return result as T;
  }
}
