// Makes a file of pasted cells. A spreadsheet quotes a cell that has a line break, but leaves one alone that merely
// begins with a quote. Read as CSV, such a cell would run on to the next quote, rows further down.
import type { FileDialect } from '../formats/file-dialect.js';

const CELL = /(?:"(?:[^"]|"")*"|[^\t\r\n]*)(?=[\t\r\n]|$)/y;
const RAW_CELL = /[^\t\r\n]*/y;
/** Text that was copied from a file which quotes every cell. */
const ALL_QUOTED = /^"[^"\t\r\n]*"(\t"[^"\t\r\n]*")+([\r\n]|$)/;

function matchAt(pattern: RegExp, text: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0] ?? '';
}

export function pastedTable(text: string): { content: string; dialect: FileDialect } {
  if (!text.includes('\t')) return { content: text, dialect: {} };
  if (ALL_QUOTED.test(text)) return { content: text, dialect: { delimiter: '\t' } };
  const lines = text.split(/[\r\n]+/).filter(Boolean);
  const isEachLineRow = new Set(lines.map((line) => line.split('\t').length)).size === 1;
  function isQuoted(cell: string): boolean {
    const hasBreak = /[\r\n]/.test(cell);
    const hasTab = cell.includes('\t');
    if (hasBreak) return !hasTab && !isEachLineRow;
    // Some spreadsheets do quote a cell that begins with a quote.
    return hasTab ? !isEachLineRow : /^""".*"$/.test(cell);
  }
  let content = '';
  for (let at = 0; at < text.length; ) {
    const whole = matchAt(CELL, text, at);
    const raw = matchAt(RAW_CELL, text, at);
    const isKept = isQuoted(whole);
    const cell = isKept ? whole : raw;
    content += isKept || !cell.includes('"') ? cell : `"${cell.replaceAll('"', '""')}"`;
    at += cell.length;
    content += text[at++] ?? '';
  }
  return { content, dialect: { delimiter: '\t', quote: '"', escape: '"' } };
}
