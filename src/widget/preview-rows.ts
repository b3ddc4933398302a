// The rows of the preview: each cell as the file has it, as it will be stored, and what is wrong with it.
import type { Problem } from '../base/problem.js';
import { describedDestination, describedMatcher } from '../codec/inspect.js';
import type { TypedRow, Typing } from '../codec/preview.js';
import type { Matcher } from '../schema/matcher.js';
import type { Question } from '../schema/question.js';
import { spellsNull } from '../schema/spelling.js';
import type { Column, Destination } from './destination.js';
import type { Targets } from './memory.js';

type PreviewProblem = Pick<Problem, 'code' | 'line' | 'column'> & { message: string };

export interface PreviewCell {
  text: string | null;
  stored: string | null;
  problem?: PreviewProblem | undefined;
  /** It would be stored, but is unlikely to be what the person means. The value is the key in `words` that says why. */
  caution?: 'mayBeTotal' | 'mayBeMissing' | 'mayBeShortened' | undefined;
}

/** A record that cannot be split into its cells has a problem in their place. */
export interface PreviewRow {
  line: number;
  cells?: PreviewCell[] | undefined;
  problem?: PreviewProblem | undefined;
}

/** How a spreadsheet shows a code of twelve digits or more, and then saves it as CSV. */
const SHORTENED = /^\d([.,]\d+)?E\+(1[1-9]|[2-9]\d)$/;

/** The columns to preview against. One that the grant computes counts as text, as its cell need not fit its type. */
export const targetOf = ({ columns }: Destination): Column[] =>
  columns.map((column) => (column.derived ? { ...column, type: 'text' } : column));

/** For reading the file as the import will, which is given these `columns`. */
export function typingFor(
  destination: Destination,
  columns: Targets,
  zone: string | undefined,
): { matcher: Matcher; typing: Typing } {
  const target = targetOf(destination);
  const typed = new Map(
    target.map((one) => [one.name, { type: describedDestination(one).type, choices: one.choices }]),
  );
  const strict = describedMatcher(target, columns);
  return {
    matcher: {
      ...strict,
      // While the file's shape is a question, its header need not fit the list.
      byHeader(header) {
        const { destinations } = strict.byHeader(header);
        return { destinations: header.names.map((_, at) => destinations[at] ?? null), errors: [] };
      },
    },
    typing: {
      columnOf: ({ name }) => typed.get(name) ?? { type: undefined, choices: undefined },
      zone: destination.terms.zone ?? zone,
      sessionZone: target.find((column) => column.sessionZone)?.sessionZone,
    },
  };
}

const previewProblem = ({ code, reason, line, column }: Problem): PreviewProblem => ({
  code,
  message: reason,
  line,
  column,
});

function cellOf({ values, problems }: TypedRow, text: string | null, column: Column | undefined): PreviewCell {
  if (!column) return { text, stored: text };
  const { name, type, baseType = type, required, derived, choices } = column;
  const stored = values.has(name) ? (values.get(name) ?? null) : text;
  const problem = problems.find((one) => one.column === name);
  if (problem) return { text, stored, problem: previewProblem(problem) };
  if (derived) return { text, stored };
  if (stored === null)
    return { text, stored, problem: required ? { code: '23502', message: '', column: name } : undefined };
  if (choices || !/^(text|char|citext)/.test(baseType)) return { text, stored };
  if (SHORTENED.test(stored.trim())) return { text, stored, caution: 'mayBeShortened' };
  return { text, stored, caution: required && spellsNull(stored) ? 'mayBeMissing' : undefined };
}

export function previewRows(
  rows: readonly TypedRow[],
  questions: readonly Question[],
  { lead, targets }: { lead: number; targets: Targets },
  destination: Destination,
): PreviewRow[] {
  const columns = targets.map((target) => destination.columns.find(({ name }) => name === target));
  const total = questions.find(({ option, secondTable }) => option === 'skipFooter' && secondTable === undefined);
  return rows.map((row) => {
    const { line, cells: texts, problems } = row;
    if (!texts) return { line, problem: problems[0] && previewProblem(problems[0]) };
    const cells = columns.map((column, at) => cellOf(row, texts[lead + at] ?? null, column));
    const label = line === total?.line && cells.find(({ text }) => text);
    if (label) Object.assign(label, { problem: undefined, caution: 'mayBeTotal' });
    return { line, cells };
  });
}
