// COPY takes no parameters, so each $n becomes a typed literal. The server has already parsed the query as one statement.
import { sqlTokens } from '../../drivers/sql-tokens.js';

/** Also drops the semicolons that may stand around the statement. */
export function bindLiterals(sql: string, expressions: readonly string[], backslashesEscape: boolean): string {
  let bound = '';
  let copied = 0;
  for (const { 0: text, 2: number, index } of sqlTokens(sql, backslashesEscape)) {
    if (text !== ';' && number === undefined) continue;
    bound += sql.slice(copied, index) + (number === undefined ? '' : `(${expressions[Number(number) - 1]})`);
    copied = index + text.length;
  }
  return bound + sql.slice(copied);
}
