// A row may refer to one further down the same source. One statement would take both, so a row
// that fails a foreign key to its own table is held, and tried again when the rest are in.
import { CopyError } from '../../../base/error.js';
import type { Table } from '../../catalog/table.js';
import { type Piece, type PieceRow, shareStatement, weightOf } from '../piece.js';
import type { Attempts } from './attempts.js';
import { KeyOrder } from './key-order.js';
import { type BadRowHandler, Search } from './search.js';
import type { RowWriter } from './writes.js';

const MAX_HELD_BYTES = 256 * 1024 * 1024;
// Telling a ring of rows from those with no parent takes a statement for each missing parent.
const MAX_ROWS_SIFTED = 20_000_000;
// The server leaves the key out of its detail if the role may not see it.
const SHOWS_KEY = /\)=\(/;

export class HeldRows {
  readonly #table: Table;
  readonly #attempts: Attempts;
  readonly #writer: RowWriter;
  readonly #onBad: BadRowHandler;
  readonly #order: KeyOrder;
  /** Each with the error that it gave alone. */
  readonly #held = new Map<PieceRow, CopyError>();
  readonly #bad: [PieceRow, CopyError][] = [];
  readonly #pieces = new Set<Piece>();
  #bytes = 0;
  #sifted = 0;

  constructor(table: Table, attempts: Attempts, writer: RowWriter, onBad: BadRowHandler) {
    this.#table = table;
    this.#attempts = attempts;
    this.#writer = writer;
    this.#onBad = onBad;
    this.#order = new KeyOrder(writer);
  }

  /** One that leaves here the rows that must wait. */
  newSearch(): Search {
    const attempt = async (rows: readonly PieceRow[]) => {
      const admitted = await this.#order.admit(rows, ({ piece }) => this.#keep(piece));
      return admitted.length > 0 ? this.#attempts.attempt(admitted) : undefined;
    };
    return new Search(this.#attempts, this.#table, (row, error) => this.holdOrRefuse(row, error), attempt);
  }

  async holdOrRefuse(row: PieceRow, error: CopyError): Promise<void> {
    if (!this.#lacksParent(error)) return this.#onBad(row, error);
    this.#keep(row.piece, error.constraint);
    this.#held.set(row, error);
    await this.#order.hold(row);
  }

  #lacksParent({ code, constraint = '' }: CopyError): boolean {
    return code === '23503' && !!this.#table.selfReferences?.includes(constraint);
  }

  #keep(piece: Piece, constraint?: string): void {
    if (!this.#pieces.has(piece)) this.#bytes += weightOf(piece);
    this.#pieces.add(piece);
    if (this.#bytes <= MAX_HELD_BYTES) return;
    throw new CopyError('more than 256 MiB of the source waits for rows further down that it refers to', {
      code: '54000',
      constraint,
      hint: 'Put the rows that are referred to first.',
    });
  }

  /** After the last row: loads what it can, and reports the rest. */
  async settle(): Promise<void> {
    while (this.#held.size > 0) {
      const rows = [...this.#held.keys()].sort(byLine);
      await this.#settleSome(rows);
      const freed = rows.filter((row) => !this.#held.has(row)).flatMap((row) => this.#order.release(row));
      await this.#search(freed.sort(byLine));
    }
    for (const [row, error] of this.#bad.sort(([a], [b]) => byLine(a, b))) await this.#onBad(row, error);
  }

  /** Loads or gives up at least one of the held rows. */
  async #settleSome(rows: readonly PieceRow[]): Promise<void> {
    let error: CopyError | undefined;
    if (this.#writer.canJoin(rows)) {
      error = await this.#attempts.attempt(rows);
      if (!error) return this.#held.clear();
      const orphans = this.#orphansOf(error);
      if (orphans.length > 0) return this.#giveUp(orphans);
    }

    // From the last up, as parents come later than their children here.
    this.#held.clear();
    await this.#search([...rows].reverse());
    if (this.#held.size < rows.length) return;

    // None goes in alone. The rest may yet go in together without one that the server named,
    // or find their parents among the rows that wait behind others.
    const named = rows[(error?.line ?? 0) - 1];
    if (named && error) {
      this.#held.set(named, error);
      return this.#giveUp([named]);
    }
    const blocking = rows.filter((row) => this.#order.hasRowsBehind(row));
    this.#giveUp(blocking.length > 0 ? blocking : rows);
  }

  /** A parent that is missing even with all of the rows together is missing for good. */
  #orphansOf({ constraint, detail = '' }: CopyError): PieceRow[] {
    this.#sifted += this.#held.size;
    if (this.#sifted >= MAX_ROWS_SIFTED || !SHOWS_KEY.test(detail)) return [];
    return [...this.#held]
      .filter(([, own]) => own.constraint === constraint && own.detail === detail)
      .map(([row]) => row);
  }

  #giveUp(rows: readonly PieceRow[]): void {
    for (const row of rows) {
      this.#bad.push([row, this.#held.get(row) as CopyError]);
      this.#held.delete(row);
    }
  }

  async #search(rows: readonly PieceRow[]): Promise<void> {
    const search = this.newSearch();
    for (const run of runsOf(rows)) await search.settle(run);
  }
}

const lineOf = ({ piece, index }: PieceRow) => piece.origins.line(index);
const byLine = (a: PieceRow, b: PieceRow) => lineOf(a) - lineOf(b);

/** Keeps the order, and cuts wherever the statement must change. */
function runsOf(rows: readonly PieceRow[]): PieceRow[][] {
  const runs: PieceRow[][] = [];
  for (const row of rows) {
    const last = runs.at(-1);
    if (last && shareStatement((last[0] as PieceRow).piece, row.piece)) last.push(row);
    else runs.push([row]);
  }
  return runs;
}
