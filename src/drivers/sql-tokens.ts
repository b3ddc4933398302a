// A small SQL tokenizer, to find keywords, semicolons and parameters without being misled by strings and comments.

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

/** Each word, string, quoted name, `;` and `$n`, whose number is the match's second group. */
export function* sqlTokens(sql: string, backslashesEscape: boolean): Generator<RegExpExecArray> {
  const tokens = tokenPattern(backslashesEscape);
  for (let token = tokens.exec(sql); token; token = tokens.exec(sql)) {
    if (token[0] === '/*') tokens.lastIndex = commentEnd(sql, token.index);
    else if (!token[0].startsWith('--')) yield token;
  }
}
