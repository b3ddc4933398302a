// COPY takes no parameters, so each $n becomes a typed literal. The server has already parsed the
// query as one statement, so this only has to tell its code from its strings and comments.

const WORD = '[A-Za-z_\\x80-\\uffff][\\w\\x80-\\uffff]*';
const ESCAPED_BODY = "'(?:[^'\\\\]|\\\\.|''|'[ \\t]*(?:--[^\\n\\r]*)?[\\n\\r]\\s*')*'";

function tokenPattern(backslashesEscape: boolean): RegExp {
  const tokens = [
    '--[^\\n\\r]*',
    '/\\*',
    `[eE]${ESCAPED_BODY}`,
    backslashesEscape ? ESCAPED_BODY : "'[^']*'",
    '"[^"]*"',
    `(\\$(?:${WORD})?\\$).*?\\1`,
    `${WORD}[\\w$\\x80-\\uffff]*`,
    '\\$(\\d+)',
    ';',
  ];
  return new RegExp(tokens.join('|'), 'gs');
}

/** Comments nest. */
function commentEnd(sql: string, start: number): number {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = start;
  for (let depth = 0, mark = marks.exec(sql); mark; mark = marks.exec(sql)) {
    depth += mark[0] === '/*' ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return sql.length;
}

/** Also drops the semicolons that may stand around the statement. */
export function bindLiterals(sql: string, expressions: readonly string[], backslashesEscape: boolean): string {
  const tokens = tokenPattern(backslashesEscape);
  let bound = '';
  let copied = 0;
  for (let token = tokens.exec(sql); token; token = tokens.exec(sql)) {
    if (token[0] === '/*') tokens.lastIndex = commentEnd(sql, token.index);
    if (token[0] !== ';' && token[2] === undefined) continue;
    bound += sql.slice(copied, token.index) + (token[2] === undefined ? '' : `(${expressions[Number(token[2]) - 1]})`);
    copied = tokens.lastIndex;
  }
  return bound + sql.slice(copied);
}
