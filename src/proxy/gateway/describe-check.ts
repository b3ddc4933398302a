// Parses a simple CHECK constraint on one column, and describes it in English.
//
//   ((price > (0)::numeric) AND (price <= (100)::numeric))   must be more than 0, and be at most 100
//   (size = ANY (ARRAY['S'::text, 'M'::text]))               must be "S" or "M"
//
// A condition that is not understood in full gets no description, since half of a rule would mislead.
import { quoted } from '../../base/error.js';
import { type CheckRule, type CheckTerm, type Comparison, isPlainNumber } from '../../upload/check-rule.js';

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

function constantOf(token = ''): string | undefined {
  if (isPlainNumber(token)) return token;
  return token.startsWith("'") ? token.slice(1, -1).replaceAll("''", "'") : undefined;
}

function listTerm(tokens: string[], sign: Comparison): CheckTerm | undefined {
  const values = tokens.filter((token) => token !== ',').map(constantOf);
  return values.every((value) => value !== undefined) ? { of: 'value', sign, values } : undefined;
}

/** `tokens` has no brackets and no casts, and `$` in place of the column. */
function termOf(tokens: string[]): CheckTerm | undefined {
  const term = tokens.join(' ');
  if (term === '$ IS NOT NULL' || term === "$ <> ''" || /^(char_)?length \$ > 0$/.test(term))
    return { of: 'empty', sign: '<>', values: [] };
  if (term.startsWith('$ = ANY ARRAY ')) return listTerm(tokens.slice(4), '=');
  if (term.startsWith('$ <> ALL ARRAY ')) return listTerm(tokens.slice(4), '<>');
  const [, limit = '', length = ''] = /^(?:char_|character_)?length \$ (\S+) (\d+)$/.exec(term) ?? [];
  if (LENGTHS[limit]) return { of: 'length', sign: limit as Comparison, values: [length] };
  const [subject, sign, value] = tokens as [string, Comparison, string?];
  if (subject !== '$' || tokens.length !== 3 || !NUMBERS[sign]) return undefined;
  if (value === 'CURRENT_DATE') return { of: 'date', sign, values: [] };
  const constant = constantOf(value);
  if (constant === undefined) return undefined;
  if (/^\d{4}-\d\d-\d\d/.test(constant)) return { of: 'date', sign, values: [constant] };
  return isPlainNumber(constant) || sign === '=' || sign === '<>'
    ? { of: 'value', sign, values: [constant] }
    : undefined;
}

/** `column` is `undefined` for a domain's check. */
export function ruleOfCheck(condition: string, column: string | undefined): CheckRule | undefined {
  const names = column === undefined ? ['VALUE'] : [column, `"${column.replaceAll('"', '""')}"`];
  const parts: string[][] = [[]];
  for (const token of condition.match(TOKEN) ?? []) {
    if (token === 'AND') parts.push([]);
    else if (!/^(::|[()[\]]$)/.test(token)) parts.at(-1)?.push(names.includes(token) ? '$' : token);
  }
  const terms = parts.map(termOf);
  return terms.every((term) => term !== undefined) ? terms : undefined;
}

function describeTerm({ of, sign, values }: CheckTerm): string {
  const [first] = values;
  if (of === 'empty') return 'not be empty';
  if (of === 'length') return `have ${LENGTHS[sign]} ${first} character${first === '1' ? '' : 's'}`;
  if (of === 'date') return `${DATES[sign]} ${first ?? 'today'}`;
  const shown = values.map((value) => (isPlainNumber(value) ? value : quoted(value)));
  return `${NUMBERS[sign]} ${new Intl.ListFormat('en', { type: 'disjunction' }).format(shown)}`;
}

export const describeRule = (rule: CheckRule): string => `must ${rule.map(describeTerm).join(', and ')}`;
