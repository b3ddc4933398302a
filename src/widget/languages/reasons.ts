// Classifies the library's and the server's errors about a bad row into reasons, for which each language has a
// sentence.
import { type CheckRule, type CheckTerm, type Comparison, isPlainNumber } from '../../upload/check-rule.js';
import type { Formats } from './formats.js';

/** What is wrong with a row. `type` is its column's, as PostgreSQL names it. */
export interface ProblemDetails {
  code: string;
  message: string;
  type?: string | undefined;
  /** The message was written for people: by the grant, or from a simple check. */
  plain?: boolean | undefined;
  /** That simple check. */
  rule?: CheckRule | undefined;
  /** The value is none of an enum's, or a look-up found no one row for it. */
  unknown?: boolean | undefined;
}

const BY_MESSAGE = [
  [/not written like the other numbers/, 'otherNumbers'],
  [/not written like the other dates/, 'otherDates'],
  [/a long code that Excel has cut short/, 'cutCode'],
  [/: set zone\b/, 'zone'],
  [/\bset firstYear\b/, 'century'],
  [/^a quoted field never closes/, 'openQuote'],
  [/^a quote opens on this line/, 'joinedRows'],
  [/^a quoted field has quotes inside/, 'innerQuotes'],
  [/under no name$|has no name in the header$/, 'noHeading'],
  [/^the database refuses the row/, 'refused'],
] as const;

const BY_TYPE = [
  [/\[\]$/, 'notList'],
  [/^(small|big)?int(eger)?$/, 'notInteger'],
  [/^(numeric|real|double|money)/, 'notNumber'],
  [/^timestamp/, 'notTimestamp'],
  [/^date$/, 'notDate'],
  [/^time/, 'notTime'],
  [/^bool/, 'notBoolean'],
] as const;

const BY_CODE = {
  22001: 'tooLong',
  22003: 'tooLarge',
  22021: 'unreadable',
  '22P05': 'unreadable',
  23502: 'required',
  23503: 'noParent',
  23505: 'exists',
  '23P01': 'overlaps',
  23514: 'notAllowed',
  42501: 'forbidden',
  54000: 'rowTooLong',
  ERROR_CELLS: 'errorCell',
  UNSAVED_FORMULAS: 'unsavedFormula',
} as const;

type Reason =
  | (typeof BY_MESSAGE | typeof BY_TYPE)[number][1]
  | (typeof BY_CODE)[keyof typeof BY_CODE]
  | 'severalMatches'
  | 'noMatch'
  | 'notValid';

export type Reasons = Record<Reason, string> & { cells(found: number, wanted: number): string };

function reasonOf({ code, message, type = '', unknown }: ProblemDetails): Reason | undefined {
  if (unknown) return code === 'LOOKUP_AMBIGUOUS' ? 'severalMatches' : 'noMatch';
  const byMessage = BY_MESSAGE.find(([pattern]) => pattern.test(message))?.[1];
  if (byMessage) return byMessage;
  if (/^(22P02|22007|22008)$/.test(code)) return BY_TYPE.find(([pattern]) => pattern.test(type))?.[1] ?? 'notValid';
  return (BY_CODE as Record<string, Reason>)[code];
}

export const asSentence = ({ message }: ProblemDetails): string =>
  message.replace(/^./, (first) => first.toUpperCase()).replace(/\.$/, '');

/** `undefined` for a reason that is not among them. */
export function reasonText(reasons: Reasons, problem: ProblemDetails): string | undefined {
  if (problem.plain) return asSentence(problem);
  const [, found, wanted] = /^the row has (\d+) fields?, and should have (\d+)/.exec(problem.message) ?? [];
  if (found) return reasons.cells(Number(found), Number(wanted));
  const reason = reasonOf(problem);
  return reason && reasons[reason];
}

/** A sentence for each term of a check, with # in place of its values. */
export interface CheckPhrases {
  value: Record<Comparison, string>;
  date: Record<Exclude<Comparison, '=' | '<>'>, string>;
  length: Record<Exclude<Comparison, '<>'>, string>;
  empty: string;
  today: string;
  quoted: string;
}

function termText({ of, sign, values }: CheckTerm, phrases: CheckPhrases, { either, decimal, date }: Formats): string {
  if (of === 'empty') return phrases.empty;
  const filled = (phrase: string, value: string) => phrase.replace('#', () => value);
  const shown = values.map((value) =>
    of === 'date' ? date(value) : isPlainNumber(value) ? decimal(value) : filled(phrases.quoted, value),
  );
  const phrase = (phrases[of] as Partial<CheckPhrases['value']>)[sign] ?? phrases.value[sign];
  return filled(phrase, shown.length > 0 ? either(shown) : phrases.today);
}

/**
 * Makes `words.flaw` for a translation, which cannot fall back on the library's English messages. A message that the
 * app wrote is shown as it is.
 */
export const problemTranslator =
  (reasons: Reasons, phrases: CheckPhrases, formats: Formats) =>
  (problem: ProblemDetails): string => {
    if (problem.rule) return problem.rule.map((term) => termText(term, phrases, formats)).join('. ');
    const isOfTrigger = problem.code === 'P0001';
    return reasonText(reasons, problem) ?? (isOfTrigger ? asSentence(problem) : `${reasons.refused} (${problem.code})`);
  };
