// Adds the values that come from a file's name to each of its rows: `fileColumn`, and Hive's partition columns. They
// become cells before the file's own, so later steps treat them like any other cell.
import { encodeText, viewOf } from '../../../base/bytes.js';
import { CopyError, invalidOption, quoted } from '../../../base/error.js';
import { problemError } from '../../../base/problem.js';
import type { Warnings } from '../../../base/warnings.js';
import type { Batch } from '../../../core/batch.js';
import { type CellSource, EXACT_LENGTH } from '../../../core/cells.js';
import type { RowOrigins } from '../../../formats/origins.js';
import type { Part, Schema } from '../../../formats/table.js';
import { findRepeated } from '../../../schema/columns.js';
import { isProblem, type Matcher } from '../../../schema/matcher.js';
import { isList, simplify } from '../../../schema/names.js';
import type { ImportFileOptions } from '../options.js';

export interface NameCell {
  column: string;
  value: string | null;
  isFileName: boolean;
}

/** Finds the columns that a file's name and its folders fill. */
export function placeName(
  name: string,
  partitions: ReadonlyMap<string, string | null>,
  matcher: Matcher,
  { fileColumn, columns }: ImportFileOptions,
): NameCell[] {
  const cells: NameCell[] = [];
  for (const [key, value] of partitions) {
    const placement = matcher.byFolder?.(key, isList(columns) ? undefined : columns);
    // A list of columns leaves out all else that the table lacks, as it does for keys.
    if (isProblem(placement) && !isList(columns))
      throw problemError({ ...placement, column: undefined, reason: `${placement.reason}. It is named by a folder` });
    if (placement && !isProblem(placement)) cells.push({ column: placement.name, value, isFileName: false });
  }
  if (fileColumn !== undefined) {
    const placement = matcher.byFolder?.(fileColumn, undefined);
    if (isProblem(placement))
      throw new CopyError(placement.reason, {
        code: placement.code,
        column: fileColumn,
        hint: 'It is the fileColumn.',
      });
    if (!placement) throw invalidOption(`fileColumn cannot fill ${quoted(fileColumn)}, which is generated or in set`);
    cells.push({ column: placement.name, value: name, isFileName: true });
  }
  const column = findRepeated(cells.map((cell) => cell.column));
  if (column === undefined) return cells;
  const hint = 'Leave a folder out by its key, with columns: { key: null }.';
  throw new CopyError(`the file's name fills the column ${quoted(column)} twice`, { code: '42701', column, hint });
}

/** Whether the two values are the same. A folder may have 01 or true where the file has 1 or t. */
const agree = (folder: string, own: string) =>
  folder === own || Number(folder) === Number(own) || simplify(folder).replace(/^(t)rue$|^(f)alse$/, '$1$2') === own;

function originsWith(origins: RowOrigins, values: readonly (string | null)[]): RowOrigins {
  const { line, text, textBytes, withoutText, firstLine } = origins;
  const cell = (row: number, at: number) => (at < values.length ? values[at] : origins.cell(row, at - values.length));
  return { line, text, cell, textBytes, withoutText, firstLine };
}

export class NameCells {
  readonly #store: CellSource;
  readonly #warnings: Warnings;
  readonly #lengths: number[];
  readonly #text: Uint8Array;
  #differs = false;

  constructor(
    readonly cells: readonly NameCell[],
    store: CellSource,
    warnings: Warnings,
  ) {
    this.#store = store;
    this.#warnings = warnings;
    this.#lengths = cells.map(({ value }) => (value === null ? -1 : encodeText(value).length));
    this.#text = encodeText(cells.map(({ value }) => value ?? '').join(''));
  }

  /** A column that the file has too keeps the file's values. */
  schemaOf(schema: Schema): Schema {
    const own = schema.fields.map((field) => ({ ...field, cell: field.cell + this.cells.length }));
    const added = this.cells.flatMap(({ column, isFileName }, cell) => {
      if (!own.some(({ name }) => name === column)) return { name: column, cell };
      if (!isFileName) return [];
      const hint = `Choose another fileColumn, or leave the file's out with columns: { ${quoted(column)}: null }.`;
      throw new CopyError(`the file has a column ${quoted(column)} of its own`, { code: '42701', column, hint });
    });
    return { ...schema, fields: [...own, ...added] };
  }

  /** The part's batch and origins, for `schemaOf` its schema. */
  add({ batch, schema, origins }: Part): Omit<Part, 'schema'> {
    const wide = this.#widen(batch);
    const values = this.cells.map(({ value }) => value);
    this.cells.forEach(({ column }, cell) => {
      const field = schema.fields.find(({ name }) => name === column);
      if (!field) return;
      this.#compare(batch, field.cell, this.cells[cell] as NameCell);
      wide.fillGaps(field.cell + values.length, cell);
    });
    return {
      batch: wide,
      origins: ({ start, rows }, withText) => {
        const found = origins(batch.slice(start, start + rows), withText);
        return withText ? originsWith(found, values) : found;
      },
    };
  }

  #compare(batch: Batch, cell: number, { column, value }: NameCell): void {
    for (let row = 0; row < batch.rows && !this.#differs; row++) {
      const own = batch.cell(row, cell);
      if (own === null || (value !== null && agree(value, own))) continue;
      this.#differs = true;
      const message = `${quoted(column)} is ${quoted(own)} in the file and not what its folder says. The file's values were kept`;
      this.#warnings.add('PARTITION_DIFFERS', message, { line: batch.line(row) });
    }
  }

  #widen(batch: Batch): Batch {
    const { rows, width } = batch;
    const first = this.#lengths;
    const text = this.#text;
    const saved = batch.save().view();
    const wider = width + first.length;
    const bytes = new Uint8Array(saved.length + rows * (4 * first.length + text.length));
    const given = viewOf(saved);
    const lengths = new Int32Array(bytes.buffer, 0, rows * wider);
    // The old text is copied to the end of the buffer, and each row is then moved down to its place.
    let from = bytes.length - (saved.length - 4 * rows * width);
    let to = 4 * rows * wider;
    bytes.set(saved.subarray(4 * rows * width), from);
    for (let row = 0, at = 0; row < rows; row++) {
      for (const length of first) lengths[at++] = length;
      let size = 0;
      for (let cell = 0; cell < width; cell++) {
        const length = given.getInt32(4 * (row * width + cell), true);
        lengths[at++] = length;
        if (length > 0) size += length & (EXACT_LENGTH - 1);
      }
      bytes.set(text, to);
      bytes.copyWithin(to + text.length, from, from + size);
      from += size;
      to += text.length + size;
    }
    const lines = Array.from({ length: batch.isConsecutive ? 1 : rows }, (_, row) => batch.line(row));
    return this.#store.restore(bytes, rows, wider, lines);
  }
}
