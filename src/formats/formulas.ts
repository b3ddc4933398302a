// Adds and removes the apostrophe that keeps a spreadsheet from running a cell as a formula. The rule is that of
// is_formula in wasm/write/escape.c.
//
// A formula that already starts with apostrophes gets one more, so that removing one always gives the text back. A
// signed number is no formula.
const FORMULA = /^'*(?:[\t\r]|[ \t-\r]*(?:[=@]|[+-](?![\d.,]*$)))/;

export const escapeFormula = (cell: string | null): string | null => (cell && FORMULA.test(cell) ? `'${cell}` : cell);

export const unescapeFormula = (cell: string | null): string | null =>
  cell?.startsWith("'") && FORMULA.test(cell) ? cell.slice(1) : cell;
