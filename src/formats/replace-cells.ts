// Changes single cells on their way out of a file, as `dialect.values` and `dialect.formulasEscaped` say.
//
//   values: { status: { Active: 'active' } }     Active        becomes   active
//   formulasEscaped: true                        '+49 170 123  becomes   +49 170 123
//
// Nothing is copied: a cell is pointed at its replacement, or at its own second byte. A row's record stays as
// the file had it, so a reject can be read again under the same dialect.
import { invalidOption, quoted } from '../base/error.js';
import type { Batch } from '../core/batch.js';
import { CellSource } from '../core/cells.js';
import type { Hints, OpenFile } from './format.js';
import { unescapeFormula } from './formulas.js';
import { isBad, type Part } from './table.js';

const APOSTROPHE = 0x27;

function dropApostrophes({ batch }: Part, { warnings }: Hints): void {
  for (const [row, cell] of batch.cellsStartingWith(APOSTROPHE)) {
    const text = batch.cell(row, cell);
    if (unescapeFormula(text) === text) continue;
    batch.dropFirstByte(row, cell);
    const message = 'apostrophes that kept text from running as a formula were dropped';
    warnings.add('APOSTROPHE_DROPPED', message, { line: batch.line(row) });
  }
}

class Replacements {
  /** By column, and then by the text in the file: a row of `#cells`, and how much longer that is. */
  readonly #entries = new Map<string, Map<string | null, { row: number; growth: number }>>();
  readonly #cells: Batch | undefined;

  constructor({ given, owner }: Hints) {
    const texts: (string | null)[] = [];
    for (const [column, values] of Object.entries(given.values ?? {})) {
      const entries = Object.entries(values).map(
        ([from, to]) => [from, { row: texts.push(to) - 1, growth: (to?.length ?? 0) - from.length }] as const,
      );
      this.#entries.set(column, new Map(entries));
    }
    const lengths = Int32Array.from(texts, (text) => text?.length ?? -1);
    this.#cells = texts.length > 0 ? new CellSource(owner).load(texts.join(''), lengths, texts.length, 1) : undefined;
  }

  /** Returns how many characters that adds. */
  apply({ batch, schema }: Part): number {
    let growth = 0;
    for (const { name, cell, holds } of schema.fields) {
      const entries = this.#entries.get(name);
      if (!entries || !this.#cells) continue;
      if (schema.binary && holds !== 'text')
        throw invalidOption(`values replaces text, and the file has none for ${quoted(name)}`);
      for (let row = 0; row < batch.rows; row++) {
        const entry = entries.get(batch.cell(row, cell));
        if (!entry) continue;
        batch.borrowCell(row, cell, this.#cells, entry.row);
        growth += entry.growth;
      }
    }
    return growth;
  }
}

export function withCellsReplaced(file: OpenFile, hints: Hints): OpenFile {
  const { formulasEscaped, values } = hints.given;
  // No other format is given those apostrophes by default, and COPY's rules rewrite nothing.
  const unescapes = formulasEscaped && file.dialect.format === 'csv' && file.dialect.rules === 'spreadsheet';
  if (!unescapes && !values) return file;
  const read = file.next.bind(file);
  const replacements = new Replacements(hints);
  file.next = async () => {
    const next = await read();
    if (!next || isBad(next)) return next;
    if (unescapes) dropApostrophes(next, hints);
    const growth = replacements.apply(next);
    await hints.budget?.grown(Math.max(0, growth));
    return next;
  };
  return file;
}
