// Makes a bad row of a sheet's row that has an error cell: one that shows an error such as #DIV/0!, or a formula that
// was never calculated.
import { quoted } from '../../base/error.js';
import type { Problem } from '../../base/problem.js';
import type { FileDialect } from '../file-dialect.js';
import type { BadRow, Part } from '../table.js';

const CELL_ERRORS = {
  error: (value: string) => ({
    code: 'ERROR_CELLS',
    reason: `the cell shows the error ${value}`,
    hint: 'Mend its formula',
  }),
  unsaved: () => ({
    code: 'UNSAVED_FORMULAS',
    reason: "the cell's formula was never calculated",
    hint: 'Open the workbook in a spreadsheet program and save it',
  }),
};

type CellError = keyof typeof CELL_ERRORS;

/** Which error a cell has, by its text. The cell must be known to have one. */
export const errorShownAs = (text: string | null | undefined): CellError =>
  text === '#UNSAVED!' ? 'unsaved' : 'error';

/** `part` is one row. Returns nothing if `values` replaces each of its error cells. */
export function badRowOfErrors(
  part: Part,
  errorIn: (cell: number) => CellError | undefined,
  values: FileDialect['values'] = {},
): BadRow | undefined {
  const { batch, schema, origins } = part;
  const problems = schema.fields.flatMap(({ name: column, cell }): Problem[] => {
    const error = errorIn(cell);
    const value = batch.cell(0, cell) ?? '';
    if (!error || values[column]?.[value] !== undefined) return [];
    const { code, reason, hint } = CELL_ERRORS[error](value);
    const otherwise = `leave the column out, or replace ${quoted(value)} with dialect.values`;
    return [{ code, reason, hint: `${hint}, ${otherwise}.`, line: batch.line(0), column, value }];
  });
  if (!problems[0]) return undefined;
  const unfinished = [...problems.map(({ column }) => column as string), ...Object.keys(values)];
  return { problem: problems[0], text: origins(batch, true).text(0), cells: { part, unfinished } };
}
