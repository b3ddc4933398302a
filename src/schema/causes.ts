// Adds a likely cause, and the option that helps, to the message about a bad value. Such a value is never converted
// automatically, since it is ambiguous: 45366 may be a count of days from any year, and 12% may be 12 or 0.12.
import type { Spelling } from '../core/spelling.js';

import { isTotalLabel } from './spelling.js';

type Cause = [pattern: Pick<RegExp, 'test'>, what: string, help?: string];

const CONVERT = 'convert it with transform';

const NO_VALUE: Cause = [/^([-–—]+|[.?]|none|nil)$/i, 'a mark for no value', 'to store NULL for it, set null'];
const FORMULA_ERROR: Cause = [/^#(div\/0|value|ref|num|name|null)[!?]$/i, "a spreadsheet's error", 'mend its formula'];

const TOTALS: Cause = [
  { test: isTotalLabel },
  'the label of a row of totals',
  'if that is the last line, set skipFooter to 1',
];

const CAUSES: Partial<Record<Spelling['kind'], Cause[]>> = {
  date: [
    [/^-?\d{9,10}([.,]\d+)?$/, 'a Unix epoch time, in seconds since 1970'],
    [/^-?(\d{12,13}|\d{16}|\d{19})(\.0+)?$/, 'a Unix epoch time, in fractions of a second since 1970'],
    [/^\d{5}([.,]\d+)?$/, "Excel's serial number of a day", `save the column as dates, or ${CONVERT}`],
    [/^\/Date\(/, ".NET's form of a Unix epoch time"],
  ],
  time: [[/^0[.,]\d+$/, "Excel's serial form of a time, as part of a day", `save the column as times, or ${CONVERT}`]],
  number: [
    [/^[%٪].*\d|\d\s*[%％٪‰]\)?$/, 'a percentage', `${CONVERT}, which says whether 12% is 12 or 0.12`],
    [
      /\d\s*(dr|cr|db)\.?$|^(dr|cr|db)\b.*\d/i,
      'a debit or a credit, marked DR or CR',
      'give it its sign with transform',
    ],
    [/^-?[1-9]\d{0,2}\.000$/, 'thousands, or a whole number with three decimals', 'set decimal'],
    [
      /^\d([.,]\d{1,5})?E\+\d\d$/,
      'a long code that Excel has cut short',
      'save the file again with that column as text',
    ],
  ],
};

/** The reason, and then the likely cause if there is one. With no `spelling`, the value came from a program, and gets no cause. */
export function withCause(reason: string, value: string | null | undefined, spelling: Spelling | undefined): string {
  const text = value?.trim() ?? '';
  if (!spelling || spelling.times?.onlyZones || text.length > 100) return reason;
  const causes = [...(CAUSES[spelling.kind] ?? []), NO_VALUE, FORMULA_ERROR, TOTALS];
  const [, what, help = CONVERT] = causes.find(([pattern]) => pattern.test(text)) ?? [];
  return what ? `${reason}. It looks like ${what}: ${help}` : reason;
}
