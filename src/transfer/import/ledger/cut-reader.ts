// Cuts one open reader into the parts that `commitEvery` commits. It always reads from the file's start, including the
// rows that are already loaded, so that line numbers and detection are the same as in an uninterrupted run.
import { type BadRow, isBad, type Part, type Schema, type TableReader } from '../../../formats/table.js';
import { sliceOf } from '../steps/step.js';
import type { Position } from './ledger-table.js';
import { addRows } from './rows-checksum.js';

export class CutReader {
  ended = false;
  readonly #source: TableReader;
  /** The rows of the last batch that lie past the cut. */
  #rest: Part | undefined;
  #schema: Schema | undefined;
  #rows = 0;
  #checksum = 0;

  constructor(source: TableReader) {
    this.#source = source;
  }

  get position(): Position {
    const styles = (this.#schema?.fields ?? []).flatMap(({ name, spelling }) => {
      const style = spelling?.kind === 'date' ? spelling.dateOrder : spelling?.decimal?.replace('?', '.');
      return style ? [[name, style]] : [];
    });
    return { rows: this.#rows, checksum: this.#checksum, styles: Object.fromEntries(styles) };
  }

  async #nextBefore(end: number): Promise<Part | BadRow | null> {
    if (this.ended || this.#rows >= end) return null;
    let next = this.#rest ?? (await this.#source.next());
    this.#rest = undefined;
    this.ended = !next;
    if (!next) return null;
    if (!isBad(next)) {
      const wanted = end - this.#rows;
      if (next.batch.rows > wanted) {
        this.#rest = sliceOf(next, wanted, next.batch.rows);
        next = sliceOf(next, 0, wanted);
      }
      this.#schema = next.schema;
    }
    this.#rows += isBad(next) ? 1 : next.batch.rows;
    this.#checksum = addRows(this.#checksum, next);
    return next;
  }

  /**
   * Skips the rows that are already loaded, and returns whether they still match the record. A later row may have
   * changed how they are read.
   */
  async skipLoaded(recorded: Position, onRead: () => void): Promise<boolean> {
    for (let next = await this.#nextBefore(recorded.rows); next; next = await this.#nextBefore(recorded.rows)) {
      if (isBad(next) && next.fatal) return false;
      onRead();
    }
    const { rows, checksum, styles } = this.position;
    const isRestyled = Object.entries(recorded.styles).some(([name, style]) => (styles[name] ?? style) !== style);
    return rows === recorded.rows && checksum === recorded.checksum && !isRestyled;
  }

  /** A reader of at most the next `rows` rows. */
  part(rows: number): TableReader {
    const end = this.#rows + rows;
    return {
      next: () => this.#nextBefore(end),
      chooseTypes: (fields, columnStats) => this.#source.chooseTypes(fields, columnStats),
    };
  }
}
