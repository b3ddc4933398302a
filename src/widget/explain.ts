// From the library's errors to sentences for someone who has never heard of it.
import type { CopyError } from '../base/error.js';
import { shortened } from './bad-rows.js';
import type { Column } from './destination.js';
import type { Words } from './words.js';

interface Placed {
  code: string;
  message: string;
  column?: string | undefined;
}

export const labelOf = (columns: readonly Column[], name: string | undefined): string | undefined =>
  columns.find((column) => column.name === name)?.label ?? name;

export function flawOf(words: Words, columns: readonly Column[], { code, message, column }: Placed): string {
  const reason = message.replace(/^line \d+(, column "(?:[^"\\]|\\.)*")?: /, '');
  return words.flaw({ code, message: shortened(reason), type: columns.find(({ name }) => name === column)?.type });
}

export interface Explanation {
  text: string;
  /** Whether doing just the same again could work. */
  retries: boolean;
}

export function explain(words: Words, columns: readonly Column[], error: CopyError, fileName: string): Explanation {
  const { code, line, column, value } = error;
  const final: Record<string, string> = {
    NOT_CSV: words.notCsv(fileName),
    EMPTY_SOURCE: words.emptyFile(fileName),
    BAD_GZIP: words.unreadable(fileName),
    SOURCE_FAILED: words.unreadable(fileName),
    TOO_LARGE: words.tooLarge,
    TOO_MANY_REJECTS: words.tooManyBad,
    AMBIGUOUS_FILE: words.ambiguous,
    UNKNOWN_ENCODING: words.ambiguous,
  };
  if (Object.hasOwn(final, code)) return { text: final[code] as string, retries: false };
  if (line !== undefined || code.startsWith('23')) {
    const place = { line, column: labelOf(columns, column), value: value && shortened(value, 40) };
    return { text: words.badRow(place, flawOf(words, columns, error)), retries: false };
  }
  if (code === '08007') return { text: words.outcomeUnknown, retries: true };
  if (code === 'FORBIDDEN' || code === '42501') return { text: words.forbidden, retries: true };
  const isLost = /^(08|57P|TIMEOUT|UPLOAD_INCOMPLETE|CHECKSUM_MISMATCH)/.test(code);
  return { text: isLost ? words.lost : words.failed(shortened(error.message)), retries: true };
}
