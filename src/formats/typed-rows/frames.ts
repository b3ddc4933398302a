// Decodes frames of typed rows into entries. The sender may be an untrusted caller, so each field is checked, and only
// known fields are kept.
import { decodeText, encodeText, viewOf } from '../../base/bytes.js';
import type { CopyError } from '../../base/error.js';
import { problemError, rowTooLarge } from '../../base/problem.js';
import { damaged } from '../../input/file-errors.js';
import { MAX_COLUMNS } from '../../schema/columns.js';
import { CELL_FLAGS, type Entry, ERROR_CELL, EXACT, LENGTHS_BYTES, MAX_NOTE_BYTES, type Row } from './entries.js';

const MAX_WARNINGS = 64;
const MAX_CURRENCY_BYTES = 12;
/** Beside one longest row and its record, a frame has the short rows that came before. */
const SPARE_TEXT_BYTES = 1024 * 1024;

export const damagedRows = (reason: string): CopyError => damaged('the stream of typed rows', reason);

type Check<T> = (value: unknown) => T;

function refuse(): never {
  throw damagedRows('a frame is malformed');
}

const integer =
  (least: number, most: number): Check<number> =>
  (value) =>
    Number.isInteger(value) && (value as number) >= least && (value as number) <= most ? (value as number) : refuse();
const matching =
  (pattern: RegExp): Check<string> =>
  (value) =>
    typeof value === 'string' && pattern.test(value) ? value : refuse();
const oneOf =
  <const T>(...choices: T[]): Check<T> =>
  (value) =>
    choices.includes(value as T) ? (value as T) : refuse();
const optional =
  <T>(check: Check<T>): Check<T | undefined> =>
  (value) =>
    value === undefined ? undefined : check(value);
const listOf =
  <T>(check: Check<T>, most: number): Check<T[]> =>
  (value) =>
    Array.isArray(value) && value.length <= most ? value.map((item) => check(item)) : refuse();
const record =
  <T>(checks: { [Name in keyof T]: Check<T[Name]> }): Check<T> =>
  (value) => {
    const given = typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : refuse();
    const fields = Object.entries<Check<unknown>>(checks).map(([name, check]) => [name, check(given[name])]);
    return Object.fromEntries(fields.filter(([, field]) => field !== undefined));
  };

const text = matching(/^/);
const flag = oneOf(true, false);
const line = integer(1, 2 ** 31 - 1);
const cell = integer(0, MAX_COLUMNS - 1);

const start = record({
  format: oneOf('csv', 'text', 'xlsx'),
  rules: oneOf('spreadsheet', 'copy'),
  delimiter: matching(/^.$/su),
  names: listOf(text, MAX_COLUMNS),
  named: flag,
  line: optional(line),
  spacers: optional(listOf(cell, MAX_COLUMNS + 1)),
});

const style = record({
  cell,
  decimal: optional(oneOf('.', ',', '?')),
  dateOrder: optional(oneOf('dmy', 'mdy', 'ymd')),
  currency: optional((value) => (encodeText(text(value)).length <= MAX_CURRENCY_BYTES ? text(value) : refuse())),
  hasOwnNull: optional(flag),
  wrapped: optional(flag),
});

const badRecord = record({
  line,
  // Only the codes that a file's reader gives. With any other, the sender could pose as the database or as `validate`.
  code: oneOf('22P04', '22021', '22P05', '54000', '54011'),
  reason: text,
  hint: optional(text),
  value: optional(text),
  cell: optional(cell),
  fatal: optional(flag),
});

const warning = record({
  code: matching(/^[A-Z_]{1,40}$/),
  message: text,
  line: optional(line),
  count: integer(1, Number.MAX_SAFE_INTEGER),
});

const codesOfRows = listOf(listOf(integer(-1, 2 ** 31 - 1), 2 + MAX_COLUMNS), MAX_NOTE_BYTES);

function rowsOf(listed: unknown, all: string, delimiter: string): Row[] {
  let at = 0;
  function take(length: number): string {
    at += length;
    return all.slice(at - length, at);
  }
  const rows = codesOfRows(listed).map(([first, textLength = refuse(), ...codes]): Row => {
    const exact: number[] = [];
    const errorCells: number[] = [];
    const cells = codes.map((code, index) => {
      if (code < 0) return null;
      if (code & EXACT) exact.push(index);
      if (code & ERROR_CELL) errorCells.push(index);
      return take(Math.floor(code / CELL_FLAGS));
    });
    const text = textLength < 0 ? cells.join(delimiter) : take(textLength);
    return { type: 'row', line: line(first), cells, exact, errorCells, text };
  });
  return at === all.length && rows.length > 0 ? rows : refuse();
}

/** The length of the frame that `bytes` begin with. They must hold at least its two lengths. */
export function frameLength(bytes: Uint8Array, maxRowBytes: number): number {
  const view = viewOf(bytes);
  const noteBytes = view.getUint32(0);
  const textBytes = view.getUint32(4);
  if (noteBytes > MAX_NOTE_BYTES) refuse();
  if (textBytes > 2 * maxRowBytes + SPARE_TEXT_BYTES) throw problemError(rowTooLarge(maxRowBytes));
  return LENGTHS_BYTES + noteBytes + textBytes;
}

function parsed(json: string): Record<string, unknown> {
  try {
    return JSON.parse(json) ?? {};
  } catch {
    return refuse();
  }
}

/** The entries of exactly one frame. There is always at least one. */
export function entriesIn(frame: Uint8Array, delimiter: string): Entry[] {
  const textAt = LENGTHS_BYTES + viewOf(frame).getUint32(0);
  const note = parsed(decodeText(frame.subarray(LENGTHS_BYTES, textAt)));
  const text = decodeText(frame.subarray(textAt));
  switch (note.type) {
    case 'start':
      return [{ type: 'start', ...start(note), text }];
    case 'styles':
      return [{ type: 'styles', styles: listOf(style, MAX_COLUMNS)(note.styles) }];
    case 'rows':
      return rowsOf(note.rows, text, delimiter);
    case 'bad':
      return [{ type: 'bad', ...badRecord(note), text }];
    case 'end':
      return [{ type: 'end', warnings: listOf(warning, MAX_WARNINGS)(note.warnings) as never }];
    default:
      return refuse();
  }
}
