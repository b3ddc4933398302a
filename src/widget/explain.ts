// Turns the library's errors into sentences for end users.
import type { CopyError } from '../base/error.js';
import type { CheckRule } from '../upload/check-rule.js';
import { isUnknownValue } from './bad-rows.js';
import type { Column } from './destination.js';
import { shortened } from './text.js';
import type { Words } from './words.js';

const MESSAGE_CHARACTERS = 500;

interface ColumnProblem {
  code: string;
  message: string;
  column?: string | undefined;
  plain?: boolean | undefined;
  rule?: CheckRule | undefined;
}

export const labelOf = (columns: readonly Column[], name: string | undefined): string | undefined =>
  columns.find((column) => column.name === name)?.label ?? name;

export function problemText(words: Words, columns: readonly Column[], problem: ColumnProblem): string {
  const { code, message, plain = false, rule } = problem;
  const column = columns.find(({ name }) => name === problem.column);
  const reason = message.replace(/^line \d+(, column "(?:[^"\\]|\\.)*")?: /, '');
  const unknown = !!column && isUnknownValue(column, problem);
  return words.flaw({ code, message: shortened(reason, MESSAGE_CHARACTERS), type: column?.type, plain, rule, unknown });
}

/** The problem's text, with its column's label. */
export const reasonOf = (words: Words, columns: readonly Column[], problem: ColumnProblem): string =>
  words.flawIn(labelOf(columns, problem.column), problemText(words, columns, problem));

/** Whether a row's own content made the import fail. */
export const isOfRow = ({ code, line }: CopyError): boolean =>
  (line !== undefined || /^23/.test(code)) &&
  !/^(TOO_MANY_REJECTS|AMBIGUOUS_FILE|UNKNOWN_ENCODING|54000|42703)$/.test(code);

/** No spreadsheet program could make a table of these. */
const NO_TABLES = [
  [/\bis an? (image|picture)/, 'picture'],
  [/\bis (sound or video|binary data)/, 'notTable'],
] as const;

export interface Explanation {
  text: string;
  /** Whether doing just the same again could work. */
  retries: boolean;
}

export function explain(words: Words, columns: readonly Column[], error: CopyError, fileName: string): Explanation {
  const { code, line, column, value } = error;
  const final: Record<string, string> = {
    NOT_CSV: words[NO_TABLES.find(([pattern]) => pattern.test(error.message))?.[1] ?? 'notCsv'](fileName),
    NOT_XLSX: words.notCsv(fileName),
    UNSUPPORTED_FILE: words.notCsv(fileName),
    DAMAGED_FILE: words.unreadable(fileName),
    EMPTY_SOURCE: words.emptyFile(fileName),
    BAD_GZIP: words.unreadable(fileName),
    SOURCE_FAILED: words.unreadable(fileName),
    TOO_LARGE: words.tooLarge,
    TOO_MANY_REJECTS: words.tooManyBad,
    TOO_MANY_DELETES: words.tooManyDeletes,
    AMBIGUOUS_FILE: words.ambiguous,
    UNKNOWN_ENCODING: words.ambiguous,
  };
  if (Object.hasOwn(final, code)) return { text: final[code] as string, retries: false };
  if (line !== undefined || code.startsWith('23')) {
    const place = { line, column: labelOf(columns, column), value: value && shortened(value, 40) };
    return { text: words.badRow(place, problemText(words, columns, error)), retries: false };
  }
  if (code === '08007') return { text: words.outcomeUnknown, retries: true };
  if (code === '53300') return { text: words.busy, retries: true };
  // A gateway that cannot reach its database gives the same codes as a page that cannot reach the gateway.
  if (code.startsWith('57P') || error.message.startsWith('the database is not available'))
    return { text: words.databaseDown, retries: true };
  if (code === 'FORBIDDEN' || code === '42501') return { text: words.forbidden, retries: true };
  const isLost = /^(08|TIMEOUT|UPLOAD_INCOMPLETE|CHECKSUM_MISMATCH)/.test(code);
  return { text: isLost ? words.lost : words.failed(shortened(error.message), code), retries: true };
}
