// Short ways to write a case of cases.test.js.

/** More rows than the first sample holds. */
export const many = (row, count = 20_000) => Array.from({ length: count }, (_, i) => `${row(i)}\n`).join('');
export const LAST = 'SELECT * FROM t WHERE id < 0';

/** A case whose rows are written as lines of cells, with bars between them and ∅ for NULL. */
export const loads = (name, table, file, lines, more) => ({
  name,
  table,
  file,
  rows: lines.map((line) => line.split('|').map((cell) => (cell === '∅' ? null : cell))),
  ...more,
});
export const creates = (name, file, lines, more) =>
  loads(`create: ${name}`, undefined, file, lines, { options: { create: true }, ...more });

export const fails = (name, table, file, error, options) => ({ name, table, file, error, options });
