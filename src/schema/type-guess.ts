// Chooses the narrowest type that holds every value of a column without loss.
import { DATE, type DateOrder, KEEPS_SPELLING, NUMBER, SORT } from '../core/spelling.js';
import { type ColumnStats, RULES_OUT_ORDER } from './column-stats.js';
import { DecimalInference, type GivenStyle } from './inference.js';

export interface Guess {
  type: string;
  /** Set where the values are not spelled as the server reads them. */
  decimal?: '.' | ',' | undefined;
  dateOrder?: DateOrder | undefined;
  /**
   * Set for a column that stays text only because it is ambiguous: the option that would resolve it, and an example.
   */
  ambiguity?: { option: 'decimal' | 'dateOrder'; example: string } | undefined;
  /** Its text may be written ="00123". */
  wrapped?: boolean | undefined;
  /** Where the source is several files: how the values are spelled from each of these lines on. */
  later?: readonly (Pick<Guess, 'decimal' | 'dateOrder' | 'wrapped'> & { line: number })[] | undefined;
}

export const NUMBER_TYPES = ['integer', 'bigint', 'numeric'] as const;

const TEXT: Guess = { type: 'text' };

/** The narrowest type of number, with this decimal mark. */
export function numberType(stats: ColumnStats, decimal: '.' | ','): string {
  const point = decimal === '.';
  if (stats.has(point ? NUMBER.PAST_INT8_WITH_POINT : NUMBER.PAST_INT8_WITH_COMMA)) return 'numeric';
  return stats.has(point ? NUMBER.PAST_INT4_WITH_POINT : NUMBER.PAST_INT4_WITH_COMMA) ? 'bigint' : 'integer';
}

function losesSomething(stats: ColumnStats): boolean {
  const mixesZones = stats.sort === SORT.DATE && stats.has(DATE.ZONED) && stats.has(DATE.UNZONED);
  // Excel has cut such a code short, and a number would make up the rest as zeros.
  const hasTruncatedCodes = stats.sort === SORT.NUMBER && stats.has(NUMBER.SHORTENED) && stats.has(NUMBER.LONG_INTEGER);
  // 2.1 and 2.10 are two sections or versions, and would compare equal.
  const isSectionNumbers = stats.has(NUMBER.POINT_ONE) && stats.has(NUMBER.POINT_TEN) && !stats.has(NUMBER.LIKE_CENTS);
  return stats.has(KEEPS_SPELLING) || mixesZones || hasTruncatedCodes || isSectionNumbers;
}

/** Between commas, "1,2" is as likely a list, though "12,50" is an amount. And 192.168.100.200 is no number. */
function onlyLooksLikeNumbers(stats: ColumnStats, delimiter: string): boolean {
  if (stats.sort !== SORT.NUMBER || !stats.has(NUMBER.NOT_WITH_POINT)) return false;
  if (stats.has(NUMBER.NOT_WITH_COMMA)) return true;
  if (delimiter === ',' || !delimiter) return !stats.has(NUMBER.HAS_BOTH_MARKS) && stats.has(NUMBER.NOT_AN_AMOUNT);
  return !stats.has(NUMBER.NOT_AN_ADDRESS) || (!stats.has(NUMBER.HAS_COMMA) && delimiter !== ';');
}

const ambiguousText = (option: 'decimal' | 'dateOrder', { example }: ColumnStats): Guess => ({
  ...TEXT,
  ambiguity: { option, example: example?.text ?? '' },
});

function guessDate(stats: ColumnStats, dateOrder: DateOrder | undefined): Guess {
  const clock = stats.has(DATE.HAS_CLOCK) || stats.has(DATE.ZONED);
  const type = clock ? `timestamp ${stats.has(DATE.ZONED) ? 'with' : 'without'} time zone` : 'date';
  // Only a date with its year last has NOT_YMD. If none needs an order, any such date is like 05/05/2024.
  if (!stats.has(DATE.NEEDS_ORDER | DATE.NOT_YMD)) return { type };
  const order = stats.has(DATE.NEEDS_ORDER) ? dateOrder : 'dmy';
  if (order) return stats.has(RULES_OUT_ORDER[order]) ? TEXT : { type, dateOrder: order };
  return stats.has(DATE.NOT_DMY) ? TEXT : ambiguousText('dateOrder', stats);
}

function guessNumber(stats: ColumnStats, found: GivenStyle['decimal'] | '?'): Guess {
  if (!found) return ambiguousText('decimal', stats);
  const decimal = found === ',' && stats.has(NUMBER.HAS_COMMA | NUMBER.HAS_POINT) ? ',' : '.';
  if (stats.has(decimal === '.' ? NUMBER.NOT_WITH_POINT : NUMBER.NOT_WITH_COMMA)) return TEXT;
  const isRespelled = decimal === ',' || stats.has(NUMBER.HAS_COMMA | NUMBER.HAS_GAPS);
  return { type: numberType(stats, decimal), decimal: isRespelled ? decimal : undefined };
}

const PLAIN_TYPES: Record<number, string> = {
  [SORT.TIME]: 'time without time zone',
  [SORT.UUID]: 'uuid',
  [SORT.BOOLEAN]: 'boolean',
};

/** Guesses the types of a file whose values may have local spellings. */
export function guessTypes(allStats: readonly ColumnStats[], given: GivenStyle = {}, delimiter = ','): Guess[] {
  const mayBeTyped = (stats: ColumnStats) => !!given.decimal || !onlyLooksLikeNumbers(stats, delimiter);
  const inference = new DecimalInference(allStats.filter(mayBeTyped), delimiter);
  return allStats.map((stats) => {
    if (losesSomething(stats) || !mayBeTyped(stats)) return TEXT;
    if (stats.sort === SORT.NUMBER) return guessNumber(stats, given.decimal ?? inference.decimal(stats));
    if (stats.sort === SORT.DATE) return guessDate(stats, given.dateOrder ?? stats.dateOrder);
    return { type: PLAIN_TYPES[stats.sort] ?? 'text' };
  });
}

/**
 * For text that must not be respelled. It keeps its type only if the server can read it as written, so NA is not NULL.
 */
export function asWritten(guess: Guess, stats: ColumnStats): Guess {
  return guess.decimal || guess.dateOrder || stats.has(SORT.NULL) ? TEXT : guess;
}
