// Decides each column's decimal mark or date order before any row that needs it is passed on.
//
// The sample decides most columns, and many never need a decision: they hold only integers, or ISO dates. But 1.234 may
// first come a million rows down. So each batch is searched for such an ambiguous cell. The rows before it are passed
// on, the reader looks ahead from there to decide, and the rest follow under a new schema.

import { concatBytes } from '../base/bytes.js';
import type { Batch } from '../core/batch.js';
import { Owner } from '../core/owner.js';
import type { Lookahead, Peeked } from '../input/lookahead.js';
import { MAX_LOOKAHEAD_BYTES, SAMPLE_BYTES } from '../input/lookahead.js';
import { ambiguous } from '../schema/question.js';
import { isOpen, type StyledColumn, type Styles } from '../schema/styles.js';
import type { Hints } from './format.js';
import type { Schema } from './table.js';

/**
 * Called with each batch of good rows, and with no batch for a bad row. The batch must stay valid until the result
 * resolves.
 */
export type Visit = (batch?: Batch) => Promise<void> | undefined;

/**
 * Gives `visit` the rows in so many bytes, counted from the start of `rest`, and returns whether those
 * reach the end of the file. It leaves the reader where it is.
 */
export type ScanAhead = (rest: Batch, bytes: number, visit: Visit) => Promise<boolean>;

/** For the budget: a cell that is looked at as a string takes as long as this many bytes. */
const OBSERVED_CELL_BYTES = 32;

export class StyleResolver {
  readonly #styles: Styles;
  readonly #lookAhead: ScanAhead;
  readonly #hints: Hints;
  #schema: Schema;
  /** The rows of the last batch that have not been passed on. */
  #rest: Batch | undefined;

  constructor(schema: Schema, styles: Styles, lookAhead: ScanAhead, hints: Hints) {
    this.#styles = styles;
    this.#lookAhead = lookAhead;
    this.#hints = hints;
    this.#schema = this.#spelled(schema);
  }

  /** With the spellings as they are decided so far. */
  get schema(): Schema {
    return this.#schema;
  }

  set schema(schema: Schema) {
    this.#schema = this.#spelled(schema);
  }

  /** For when a spelling has changed. */
  refresh(): void {
    this.schema = this.#schema;
  }

  get rest(): Batch | undefined {
    return this.#rest;
  }

  #spelled(schema: Schema): Schema {
    const spellings = new Map(this.#styles.columns.map(({ cell, spelling }) => [cell, spelling]));
    return {
      ...schema,
      fields: schema.fields.map((field) => ({ ...field, spelling: spellings.get(field.cell) ?? field.spelling })),
    };
  }

  /**
   * The batch's leading rows, at least one, that can be read under `schema` as it is after this call. The others become
   * `rest`.
   */
  async take(batch: Batch): Promise<Batch> {
    let rows = batch.rows;
    for (const column of this.#styles.open) {
      const first = isOpen(column.spelling) ? this.#firstAmbiguousRow(column, batch.slice(0, rows)) : rows;
      if (first === 0) await this.#resolve(column, batch);
      else rows = first;
    }
    this.#rest = rows < batch.rows ? batch.slice(rows) : undefined;
    return batch.slice(0, rows);
  }

  /**
   * The first row whose cell depends on the column's style. A date that is invalid in every order is only a bad value.
   */
  #firstAmbiguousRow(column: StyledColumn, batch: Batch): number {
    const { spelling, cell } = column;
    for (let row = 0; ; row++) {
      row += batch.slice(row).rowsBeforeUnsettled(cell, spelling);
      if (row === batch.rows) return row;
      const text = batch.cell(row, cell);
      this.#styles.observe([column], () => text, batch.line(row));
      if (spelling.kind !== 'date' || column.stats.example) return row;
    }
  }

  /** For a batch whose first row needs the column's style. */
  async #resolve(column: StyledColumn, batch: Batch): Promise<void> {
    const styles = this.#styles;
    const { budget } = this.#hints;
    let seen = 0;
    let whole = false;
    for (let bytes = 2 * SAMPLE_BYTES; isOpen(column.spelling) && !whole && bytes <= MAX_LOOKAHEAD_BYTES; bytes *= 8) {
      const { open } = styles;
      whole = await this.#lookAhead(batch, bytes, (ahead) => {
        if (!ahead) return budget?.step();
        for (let row = 0; row < ahead.rows; row++) {
          if (ahead.line(row) <= seen) continue;
          seen = ahead.line(row);
          styles.observe(open, (at) => ahead.cell(row, at), seen);
        }
        return budget?.step(ahead.textBytes + OBSERVED_CELL_BYTES * ahead.rows * open.length);
      });
      styles.settleByOwnValues();
    }
    const { questions } = this.#hints;
    const question = styles.settleByContext(column);
    this.refresh();
    if (!question) return;
    const seenBytes = whole ? undefined : MAX_LOOKAHEAD_BYTES;
    if (!questions) throw ambiguous(question, column.stats.example?.line, column.name, seenBytes);
    if (!questions.some(({ option }) => option === question.option))
      questions.push({ ...question, line: column.stats.example?.line });
    column.asked = true;
  }
}

/** The bytes that a `ScanAhead` must read: those that the reader holds from `rest` on, and then more from its input. */
export async function peekFrom(rest: Batch, input: Lookahead, length: number): Promise<Peeked> {
  const held = rest.inputOnward().copy();
  if (held.length > length) return { bytes: held.subarray(0, length), whole: false };
  const { bytes, whole } = await input.peek(length - held.length);
  return { bytes: concatBytes([held, bytes]), whole };
}

/**
 * Visits peeked rows with a temporary reader. `open` makes that reader, and returns a function that reads its next
 * batch.
 */
export async function visitAll(
  visit: Visit,
  open: (owner: Owner) => () => Batch | 'passed over' | 'end',
): Promise<void> {
  const owner = new Owner();
  try {
    const read = open(owner);
    for (let next = read(); next !== 'end'; next = read()) await visit(next === 'passed over' ? undefined : next);
  } finally {
    owner.releaseAll();
  }
}
