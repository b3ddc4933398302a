// The narrowest type that holds every value of a column, and loses nothing of any. The core gives each cell's
// traits, and a column's are their OR. So 1, 2.5 and N/A have SORT.NUMBER, SORT.NULL and PAST_INT8_WITH_POINT.
import type { Batch } from '../core/batch.js';
import { DATE, type DateOrder, KEEPS_SPELLING, NUMBER, SORT, traitsOf, VALUE_SORTS } from '../core/spelling.js';
import { BY_NEIGHBOURS, type GivenStyle, suggestsDecimalComma, unanimous, wordGuessedMark } from './styles.js';

export interface Guess {
  type: string;
  /** Set where the values are not spelled as the server reads them. */
  decimal?: '.' | ',' | undefined;
  dateOrder?: DateOrder | undefined;
  /** An option that would have made a number or a date of the text, and the value that needs it. */
  doubt?: { option: 'decimal' | 'dateOrder'; example: string } | undefined;
  /** Its text may be written ="00123". */
  wrapped?: boolean | undefined;
  warning?: [code: string, message: string] | undefined;
}

export const NUMBER_TYPES = ['integer', 'bigint', 'numeric'] as const;

// A number's marks, and a date's need of an order. The two sorts have their traits in the same bits.
const IN_DOUBT = NUMBER.HAS_POINT | NUMBER.HAS_COMMA | DATE.NEEDS_ORDER;

/** What all the cells of a column have shown. */
export class Survey {
  traits = 0;
  /** The first value that has a mark or needs an order. */
  example: string | undefined;

  has(traits: number): boolean {
    return !!(this.traits & traits);
  }

  /** 0 while there has been no value. */
  get sort(): number {
    const sorts = this.traits & VALUE_SORTS;
    return sorts & (sorts - 1) ? SORT.OTHER : sorts;
  }

  add(batch: Batch, cell: number): void {
    if (this.sort === SORT.OTHER) return;
    const { traits, example } = batch.survey(cell, this.example === undefined ? IN_DOUBT : 0);
    this.traits |= traits;
    if (example !== undefined) this.example = batch.cell(example, cell)?.trim();
  }

  addText(text: string): void {
    if (this.sort !== SORT.OTHER) this.traits |= traitsOf(text);
  }

  get mayHaveCutCodes(): boolean {
    return this.sort === SORT.NUMBER && this.has(NUMBER.SHORTENED);
  }

  /** Its sort, unless a type would lose something of a value. */
  get typedSort(): number {
    const mixesZones = this.sort === SORT.DATE && this.has(DATE.ZONED) && this.has(DATE.UNZONED);
    // Excel has cut such a code to six digits, and a number would make up the rest as zeros.
    const hasCutCodes = this.mayHaveCutCodes && this.has(NUMBER.LONG_INTEGER);
    return this.has(KEEPS_SPELLING) || mixesZones || hasCutCodes ? SORT.OTHER : this.sort;
  }

  /** The decimal mark that the values prove. */
  get decimal(): GivenStyle['decimal'] {
    const [point, comma] = [!this.has(NUMBER.NOT_WITH_POINT), !this.has(NUMBER.NOT_WITH_COMMA)];
    if (this.typedSort !== SORT.NUMBER || point === comma) return undefined;
    return point ? '.' : this.has(NUMBER.HAS_COMMA) ? ',' : undefined;
  }

  /** The order that the values prove. */
  get dateOrder(): DateOrder | undefined {
    const [dmy, mdy] = [!this.has(DATE.NOT_DMY), !this.has(DATE.NOT_MDY)];
    return this.typedSort !== SORT.DATE || dmy === mdy ? undefined : dmy ? 'dmy' : 'mdy';
  }

  /** The narrowest type of number, with this decimal mark. */
  numberType(decimal: '.' | ','): string {
    const point = decimal === '.';
    if (this.has(point ? NUMBER.PAST_INT8_WITH_POINT : NUMBER.PAST_INT8_WITH_COMMA)) return 'numeric';
    return this.has(point ? NUMBER.PAST_INT4_WITH_POINT : NUMBER.PAST_INT4_WITH_COMMA) ? 'bigint' : 'integer';
  }
}

/** What all of a file's columns show together. */
interface FileStyle extends GivenStyle {
  delimiter: string;
  dottedDates: boolean;
}

const TEXT: Guess = { type: 'text' };

function guessDate(survey: Survey, given: DateOrder | undefined, file: FileStyle): Guess {
  const clock = survey.has(DATE.HAS_CLOCK) || survey.has(DATE.ZONED);
  const type = clock ? `timestamp ${survey.has(DATE.ZONED) ? 'with' : 'without'} time zone` : 'date';
  if (!survey.has(DATE.NEEDS_ORDER)) return { type };
  const dateOrder = given ?? survey.dateOrder ?? (survey.has(DATE.DOTTED) ? 'dmy' : file.dateOrder);
  const unfit = { dmy: DATE.NOT_DMY, mdy: DATE.NOT_MDY, ymd: DATE.NOT_YMD };
  if (dateOrder) return survey.has(unfit[dateOrder]) ? TEXT : { type, dateOrder };
  return survey.has(DATE.NOT_DMY) ? TEXT : { ...TEXT, doubt: { option: 'dateOrder', example: survey.example ?? '' } };
}

function guessNumber(survey: Survey, given: GivenStyle['decimal'], file: FileStyle): Guess {
  const fits = { '.': !survey.has(NUMBER.NOT_WITH_POINT), ',': !survey.has(NUMBER.NOT_WITH_COMMA) };
  const hasComma = survey.has(NUMBER.HAS_COMMA);
  const typed = (decimal: '.' | ',') => ({
    type: survey.numberType(decimal),
    decimal: decimal === ',' || hasComma || survey.has(NUMBER.HAS_GAPS) ? decimal : undefined,
  });
  if (!hasComma && !survey.has(NUMBER.HAS_POINT)) return typed('.');
  // Between commas, "1,2" is as likely a list, though "12,50" is an amount. And 192.168.100.200 is no number.
  const unconvincing =
    file.delimiter === ','
      ? !survey.has(NUMBER.HAS_BOTH_MARKS) && survey.has(NUMBER.NOT_AN_AMOUNT)
      : !survey.has(NUMBER.NOT_AN_ADDRESS) || (!hasComma && file.delimiter !== ';');
  if (!fits['.'] && !given) return unconvincing || !fits[','] ? TEXT : typed(',');
  const plain = !hasComma && !suggestsDecimalComma(file.delimiter, file.dottedDates) ? '.' : undefined;
  const own = given ?? survey.decimal;
  const decimal = own ?? file.decimal ?? plain;
  if (decimal && !fits[decimal]) return TEXT;
  if (decimal && !own && decimal !== plain)
    return { ...typed(decimal), warning: wordGuessedMark(survey.example ?? '', decimal, BY_NEIGHBOURS) };
  if (decimal) return typed(decimal);
  return { ...TEXT, doubt: { option: 'decimal', example: survey.example ?? '' } };
}

const CUT_CODES: Guess['warning'] = [
  'DIGITS_LOST',
  'a value with an exponent, such as 4.00638E+11, may be a long code whose last digits Excel dropped',
];

const PLAIN_TYPES: Record<number, string> = {
  [SORT.TIME]: 'time without time zone',
  [SORT.UUID]: 'uuid',
  [SORT.TRUTH]: 'boolean',
};

/** For the columns of a person's file. */
export function guessTypes(surveys: readonly Survey[], given: GivenStyle = {}, delimiter = ','): Guess[] {
  const file = {
    decimal: unanimous(surveys.map(({ decimal }) => decimal)),
    dateOrder: unanimous(surveys.map(({ dateOrder }) => dateOrder)),
    delimiter,
    dottedDates: surveys.some((survey) => survey.typedSort === SORT.DATE && survey.has(DATE.DOTTED)),
  };
  const guess = (survey: Survey): Guess => {
    if (survey.typedSort === SORT.NUMBER) return guessNumber(survey, given.decimal, file);
    if (survey.typedSort === SORT.DATE) return guessDate(survey, given.dateOrder, file);
    return { type: PLAIN_TYPES[survey.typedSort] ?? 'text' };
  };
  return surveys.map((survey) => (survey.mayHaveCutCodes ? { ...guess(survey), warning: CUT_CODES } : guess(survey)));
}

/** For text that nobody may rewrite: it gets a type only if the server would read it as it stands, where NA is no NULL. */
export function asWritten(guess: Guess, survey: Survey): Guess {
  return guess.decimal || guess.dateOrder || survey.has(SORT.NULL) ? TEXT : guess;
}
