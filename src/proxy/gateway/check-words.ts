// Says in words what a simple check asks of one column.
//
//   ((price > (0)::numeric) AND (price <= (100)::numeric))   must be more than 0, and be at most 100
//   (size = ANY (ARRAY['S'::text, 'M'::text]))               must be "S" or "M"
//
// Anything that is not understood in full gets no words, since half of a rule would mislead.
import { quoted } from '../../base/error.js';

const TOKEN =
  /'(?:[^']|'')*'|"(?:[^"]|"")*"|::(?:character varying|double precision|\w+ with(?:out)? time zone|[\w.]+)(?:\[\])?|[\w.$\P{ASCII}]+|[<>=!~*]+|\S/gu;

const NUMBERS: Record<string, string> = {
  '>': 'be more than',
  '>=': 'be at least',
  '<': 'be less than',
  '<=': 'be at most',
  '=': 'be',
  '<>': 'not be',
};
const DATES: Record<string, string> = {
  ...NUMBERS,
  '>': 'be after',
  '>=': 'not be before',
  '<': 'be before',
  '<=': 'not be after',
};
const LENGTHS: Record<string, string> = {
  '>': 'more than',
  '>=': 'at least',
  '<': 'fewer than',
  '<=': 'at most',
  '=': 'exactly',
};

const isNumber = (text: string) => /^-?\d+(\.\d+)?$/.test(text);

function constantOf(token = ''): string | undefined {
  if (isNumber(token)) return token;
  return token.startsWith("'") ? token.slice(1, -1).replaceAll("''", "'") : undefined;
}

const shown = (constant: string) => (isNumber(constant) ? constant : quoted(constant));

function wordsForList(tokens: string[], verb: string): string | undefined {
  const constants = tokens.filter((token) => token !== ',').map(constantOf);
  if (!constants.every((constant) => constant !== undefined)) return undefined;
  return `${verb} ${new Intl.ListFormat('en', { type: 'disjunction' }).format(constants.map(shown))}`;
}

/** `tokens` has no brackets and no casts, and `$` in place of the column. */
function wordsForTerm(tokens: string[]): string | undefined {
  const term = tokens.join(' ');
  if (term === '$ IS NOT NULL' || term === "$ <> ''" || /^(char_)?length \$ > 0$/.test(term)) return 'not be empty';
  if (term.startsWith('$ = ANY ARRAY ')) return wordsForList(tokens.slice(4), 'be');
  if (term.startsWith('$ <> ALL ARRAY ')) return wordsForList(tokens.slice(4), 'not be');
  const [, sign = '', length] = /^(?:char_|character_)?length \$ (\S+) (\d+)$/.exec(term) ?? [];
  if (LENGTHS[sign]) return `have ${LENGTHS[sign]} ${length} character${length === '1' ? '' : 's'}`;
  const [subject, operator = '', value] = tokens;
  const constant = value === 'CURRENT_DATE' ? 'today' : constantOf(value);
  if (subject !== '$' || tokens.length !== 3 || constant === undefined || !NUMBERS[operator]) return undefined;
  if (value === 'CURRENT_DATE' || /^\d{4}-\d\d-\d\d/.test(constant)) return `${DATES[operator]} ${constant}`;
  return isNumber(constant) || /^(=|<>)$/.test(operator) ? `${NUMBERS[operator]} ${shown(constant)}` : undefined;
}

/** `column` is `undefined` for a domain's check. */
export function wordsForCheck(condition: string, column: string | undefined): string | undefined {
  const names = column === undefined ? ['VALUE'] : [column, `"${column.replaceAll('"', '""')}"`];
  const terms: string[][] = [[]];
  for (const token of condition.match(TOKEN) ?? []) {
    if (token === 'AND') terms.push([]);
    else if (!/^(::|[()[\]]$)/.test(token)) terms.at(-1)?.push(names.includes(token) ? '$' : token);
  }
  const words = terms.map(wordsForTerm);
  return words.every(Boolean) ? `must ${words.join(', and ')}` : undefined;
}
