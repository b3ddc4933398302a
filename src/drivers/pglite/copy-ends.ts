import { sqlTokens } from '../sql-tokens.js';

/** Where a COPY statement says STDIN or STDOUT. */
export interface CopyEnd {
  way: 'FROM' | 'TO';
  start: number;
  end: number;
}

/**
 * One for each such COPY among the statements. The last match in a statement counts, since an earlier FROM belongs to
 * the COPY's query.
 */
export function copyEnds(sql: string): CopyEnd[] {
  if (!/std(in|out)/i.test(sql)) return [];
  const ends: CopyEnd[] = [];
  let statement = 0;
  let first = '';
  let previous = '';
  for (const { 0: text, index } of sqlTokens(sql, false)) {
    const word = text.toUpperCase();
    first ||= word;
    if (word === ';') {
      statement++;
      first = '';
    }
    if (first === 'COPY' && (previous === 'FROM' || previous === 'TO') && /^STD(IN|OUT)$/.test(word))
      ends[statement] = { way: previous, start: index, end: index + text.length };
    previous = word;
  }
  return ends.filter(Boolean);
}
