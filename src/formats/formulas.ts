// The apostrophe that keeps a spreadsheet from running a cell, as is_formula in wasm/write/escape.c decides it.
//
// Text that has such apostrophes of its own gets one more, so that taking one off always gives the text back.
// A signed number is only a number.
const FORMULA = /^'*(?:[\t\r]|[ \t-\r]*(?:[=@]|[+-](?![\d.,]*$)))/;

export const escapeFormula = (cell: string | null): string | null => (cell && FORMULA.test(cell) ? `'${cell}` : cell);

export const unescapeFormula = (cell: string | null): string | null =>
  cell?.startsWith("'") && FORMULA.test(cell) ? cell.slice(1) : cell;
