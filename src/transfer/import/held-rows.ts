// A row may refer to one further down the same source. One statement would take both, so a row
// that fails a foreign key to its own table is held, and tried again when the rest are in.
import { CopyError } from '../../base/error.js';
import type { Table } from '../table.js';
import type { Attempts } from './attempts.js';
import { type Piece, type PieceRow, weightOf } from './piece.js';
import { type BadRowHandler, Search } from './search.js';

const MAX_HELD_BYTES = 256 * 1024 * 1024;
// Telling a ring of rows from those with no parent takes a statement for each missing parent.
const MAX_ROWS_SIFTED = 20_000_000;

export class HeldRows {
  readonly #table: Table;
  readonly #attempts: Attempts;
  readonly #onBad: BadRowHandler;
  /** Each with the error that it gave alone. */
  #held = new Map<PieceRow, CopyError>();
  readonly #pieces = new Set<Piece>();
  #bytes = 0;

  constructor(table: Table, attempts: Attempts, onBad: BadRowHandler) {
    this.#table = table;
    this.#attempts = attempts;
    this.#onBad = onBad;
  }

  readonly holdOrRefuse: BadRowHandler = async (row, error) => {
    if (error.code !== '23503' || !this.#table.selfReferences?.includes(error.constraint ?? ''))
      return this.#onBad(row, error);
    this.#held.set(row, error);
    if (!this.#pieces.has(row.piece)) this.#bytes += weightOf(row.piece);
    this.#pieces.add(row.piece);
    if (this.#bytes <= MAX_HELD_BYTES) return;
    throw new CopyError('more than 256 MiB of the source waits for rows further down that it refers to', {
      code: '54000',
      constraint: error.constraint,
      hint: 'Put the rows that are referred to first.',
    });
  };

  async settle(): Promise<void> {
    const bad: [PieceRow, CopyError][] = [];
    for (let sifted = 0, progress = true; this.#held.size > 0; ) {
      const rows = [...this.#held.keys()].sort(byLine);
      const groups = groupByStatement(rows);
      const error = groups.length === 1 ? await this.#attempts.attempt(rows) : undefined;
      if (groups.length === 1 && !error) break;
      // A parent that is missing even with all of them together is missing for good.
      const orphans = [...this.#held].filter(
        ([, own]) => own.constraint === error?.constraint && own.detail === error?.detail,
      );
      sifted += rows.length;
      if (orphans.length > 0 && orphans.length < rows.length && sifted < MAX_ROWS_SIFTED) {
        for (const [row] of orphans) this.#held.delete(row);
        bad.push(...orphans);
      } else if (progress) {
        progress = await this.#tryEach(groups);
      } else {
        for (const entry of this.#held) bad.push(entry);
        break;
      }
    }
    for (const [row, error] of bad.sort(([a], [b]) => byLine(a, b))) await this.#onBad(row, error);
  }

  /** From the last up, as parents come later than their children here. True if any went in. */
  async #tryEach(groups: PieceRow[][]): Promise<boolean> {
    const before = this.#held.size;
    this.#held = new Map();
    const search = new Search(this.#attempts, this.#table, this.holdOrRefuse);
    for (const rows of groups.reverse()) await search.settle(rows.reverse());
    return this.#held.size < before;
  }
}

const lineOf = ({ piece, index }: PieceRow) => piece.origins.line(index);
const byLine = (a: PieceRow, b: PieceRow) => lineOf(a) - lineOf(b);

export const shareStatement = (a: Piece, b: Piece): boolean =>
  a.wire === b.wire && a.layout.columns === b.layout.columns;

function groupByStatement(rows: readonly PieceRow[]): PieceRow[][] {
  const groups: PieceRow[][] = [];
  for (const row of rows) {
    const last = groups.at(-1);
    if (last && shareStatement((last[0] as PieceRow).piece, row.piece)) last.push(row);
    else groups.push([row]);
  }
  return groups;
}
