// The narrowest type that holds every value of a column, and loses nothing of any.
import type { DateOrder } from '../core/plan.js';
import type { FileDialect } from '../formats/file-dialect.js';
import { isBoolean, isUuid, NUMBER_WITH, spellsNull } from './spelling.js';
import { suggestsDecimalComma, unanimous } from './styles.js';

export interface Guess {
  type: string;
  /** Set where the values are not spelled as the server reads them. */
  decimal?: '.' | ',' | undefined;
  dateOrder?: DateOrder | undefined;
  /** An option that would have made a number or a date of the text, and the value that needs it. */
  doubt?: { option: 'decimal' | 'dateOrder'; example: string } | undefined;
}

type Family = 'boolean' | 'uuid' | 'time' | 'number' | 'moment' | 'text';

const CLOCK = '(?:[01]?\\d|2[0-3]):[0-5]\\d(?::[0-5]\\d(?:\\.\\d{1,6})?)?';
const TIME = new RegExp(`^(?=\\d\\d)${CLOCK}$`);
const CLOCK_12 = '(?:0?[1-9]|1[0-2]):[0-5]\\d(?::[0-5]\\d)? ?[AaPp][Mm]';
const REST = `(?:(?:T|,? )(${CLOCK_12}|${CLOCK})(Z| ?UTC| ?[-+](?:0\\d|1[0-4])(?::?[0-5]\\d)?)?)?$`;
const ISO_DATE = new RegExp(`^(\\d{4})(-(?=\\d\\d-\\d\\d)|/)(\\d\\d?)\\2(\\d\\d?)${REST}`);
// Only whole years: the century of a short one would be a guess.
const LOCAL_DATE = new RegExp(`^(\\d\\d?)([-/]|\\. ?)(\\d\\d?)\\2(\\d{4})${REST}`);
const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const DAY_THEN_NAME = new RegExp(`^(\\d\\d?)([- ])([A-Za-z]{3,9})\\2(\\d{4})(?!T)${REST}`);
const NAME_THEN_DAY = new RegExp(`^([A-Za-z]{3,9})( )(\\d\\d?),? (\\d{4})(?!T)${REST}`);

/** From 1, or 0 for no month. */
const monthNumber = (name: string) =>
  MONTHS.findIndex((month) => [month, month.slice(0, 3)].includes(name.toLowerCase())) + 1;

const LOSES_SPELLING = new RegExp(
  [
    // A leading zero makes a code, and a plus a phone number, unless it has an amount's decimals.
    '^[-+−]?0\\d|^[-−]0$|^\\+(?!.*[.,]\\d\\d?$)',
    // So may a typed space between digits, and 2E10 is as likely a part number.
    '^[^.,]*\\d[ eE]\\d[^.,]*$',
    // The server has its limits.
    '[eE][-+]?0*\\d{4}|^.{1000}',
  ].join('|'),
);

const NUMBER_TYPES = ['integer', 'bigint', 'numeric'] as const;

/** The index of the narrowest of NUMBER_TYPES that holds the number, read with this decimal mark. */
function numberWidth(text: string, mark: '.' | ','): number {
  if (text.includes(mark) || /e/i.test(text)) return 2;
  const value = BigInt(text.replace('−', '-').replace(/[^-\d]/g, ''));
  if (BigInt.asIntN(32, value) === value) return 0;
  return BigInt.asIntN(64, value) === value ? 1 : 2;
}

function isRealDate(year: number, month: number, day: number): boolean {
  const leap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  return year > 0 && day >= 1 && day <= ([31, leap ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month - 1] ?? 0);
}

export class TypeGuess {
  /** Whether a value such as N/A was taken for NULL. */
  spelledNull = false;
  #family: Family | undefined;
  /** Which readings every value so far allows. */
  readonly #fits = { '.': true, ',': true, dmy: true, mdy: true };
  /** With each decimal mark, the widest numberWidth so far. */
  readonly #widths = { '.': 0, ',': 0 };
  #marked: string | undefined;
  #hasComma = false;
  #hasBothMarks = false;
  #hasGaps = false;
  #likeAddresses = true;
  #local: string | undefined;
  #dotted = false;
  #hasTime = false;
  #zoned: boolean | undefined;

  /** Once this is true, no value can change the guess. */
  get isText(): boolean {
    return this.#family === 'text';
  }

  add(cell: string | null | undefined): void {
    if (this.isText || cell === null || cell === undefined) return;
    const text = cell.startsWith(' ') || cell.endsWith(' ') ? cell.replace(/^ +/, '').replace(/(?<! ) +$/, '') : cell;
    if (text.length < 5 && spellsNull(text)) {
      this.spelledNull = true;
      return;
    }
    const family = this.#familyOf(text);
    this.#family = (this.#family ?? family) === family ? family : 'text';
  }

  #familyOf(text: string): Family {
    if (/^(0|-?[1-9]\d{0,8})$/.test(text) || this.#addNumber(text)) return 'number';
    if (this.#addMoment(text)) return 'moment';
    if (isBoolean(text)) return 'boolean';
    if (isUuid(text)) return 'uuid';
    return TIME.test(text) ? 'time' : 'text';
  }

  #addNumber(text: string): boolean {
    const [point, comma] = [NUMBER_WITH['.'].test(text), NUMBER_WITH[','].test(text)];
    if (!(point || comma) || LOSES_SPELLING.test(text)) return false;
    this.#fits['.'] &&= point;
    this.#fits[','] &&= comma;
    for (const mark of ['.', ','] as const) this.#widths[mark] = Math.max(this.#widths[mark], numberWidth(text, mark));
    if (/[.,]/.test(text)) this.#marked ??= text;
    this.#likeAddresses &&= /^\d+(\.[12]\d\d){3}$/.test(text);
    this.#hasComma ||= text.includes(',');
    this.#hasBothMarks ||= text.includes(',') && text.includes('.');
    this.#hasGaps ||= /[^-+\d.,eE]/.test(text);
    return true;
  }

  #addMoment(text: string): boolean {
    const match = ISO_DATE.exec(text) ?? LOCAL_DATE.exec(text) ?? DAY_THEN_NAME.exec(text) ?? NAME_THEN_DAY.exec(text);
    if (!match) return false;
    const [, first = '', separator, second = '', third, clock, zone] = match;
    const [a, b, c] = [Number(first), Number(second), Number(third)];
    if (Number.isNaN(a)) {
      if (!isRealDate(c, monthNumber(first), b)) return false;
    } else if (first.length === 4) {
      if (!isRealDate(a, b, c)) return false;
    } else if (Number.isNaN(b)) {
      if (!isRealDate(c, monthNumber(second), a)) return false;
    } else {
      this.#fits.dmy &&= isRealDate(c, b, a);
      this.#fits.mdy &&= isRealDate(c, a, b);
      this.#dotted ||= !!separator?.startsWith('.');
      this.#local ??= text;
    }
    this.#hasTime ||= !!clock;
    // Times with and without an offset cannot share a column without a guess at the zone.
    this.#zoned ??= !!zone;
    return this.#zoned === !!zone;
  }

  get hasDottedDates(): boolean {
    return this.#family === 'moment' && this.#dotted;
  }

  /** The decimal mark that this column's values prove. */
  get decimal(): FileDialect['decimal'] {
    const fits = this.#fits;
    if (this.#family !== 'number' || fits['.'] === fits[',']) return undefined;
    if (fits['.']) return '.';
    return this.#hasComma ? ',' : undefined;
  }

  /** The order that this column's values prove. */
  get dateOrder(): DateOrder | undefined {
    if (this.#family !== 'moment' || this.#fits.dmy === this.#fits.mdy) return undefined;
    return this.#fits.dmy ? 'dmy' : 'mdy';
  }

  result(given: FileDialect, file: FileHabits): Guess {
    if (this.#family === 'number') return this.#numberGuess(given.decimal, file);
    if (this.#family === 'moment') return this.#momentGuess(given.dateOrder, file);
    return { type: this.#family === 'time' ? 'time without time zone' : (this.#family ?? 'text') };
  }

  #momentGuess(given: DateOrder | undefined, file: FileHabits): Guess {
    const type = this.#hasTime ? `timestamp ${this.#zoned ? 'with' : 'without'} time zone` : 'date';
    if (this.#local === undefined) return { type };
    const dateOrder = given ?? this.dateOrder ?? (this.#dotted ? 'dmy' : file.dateOrder);
    if (dateOrder) return dateOrder !== 'ymd' && this.#fits[dateOrder] ? { type, dateOrder } : { type: 'text' };
    return { type: 'text', doubt: this.#fits.dmy ? { option: 'dateOrder', example: this.#local } : undefined };
  }

  #numberGuess(given: FileDialect['decimal'], file: FileHabits): Guess {
    const typed = (decimal: '.' | ',') => ({
      type: NUMBER_TYPES[this.#widths[decimal]] as string,
      decimal: decimal === ',' || this.#hasComma || this.#hasGaps ? decimal : undefined,
    });
    if (this.#marked === undefined) return typed('.');
    const fits = this.#fits;
    // Between commas, "1,2" is as likely a list, and 192.168.100.200 is no number.
    const unconvincing =
      file.delimiter === ',' ? !this.#hasBothMarks : this.#likeAddresses || (!this.#hasComma && file.delimiter !== ';');
    if (!fits['.'] && !given) return unconvincing || !fits[','] ? { type: 'text' } : typed(',');
    const plain = !this.#hasComma && !suggestsDecimalComma(file.delimiter, file.dottedDates) ? '.' : undefined;
    const decimal = given ?? this.decimal ?? file.decimal ?? plain;
    if (!decimal) return { type: 'text', doubt: fits['.'] ? { option: 'decimal', example: this.#marked } : undefined };
    return fits[decimal] ? typed(decimal) : { type: 'text' };
  }
}

/** What all of a file's columns show together. */
interface FileHabits extends Pick<FileDialect, 'decimal' | 'dateOrder'> {
  delimiter: string;
  dottedDates: boolean;
}

export function guessTypes(guesses: readonly TypeGuess[], given: FileDialect, delimiter: string): Guess[] {
  const file = {
    decimal: unanimous(guesses.map(({ decimal }) => decimal)),
    dateOrder: unanimous(guesses.map(({ dateOrder }) => dateOrder)),
    delimiter,
    dottedDates: guesses.some(({ hasDottedDates }) => hasDottedDates),
  };
  return guesses.map((guess) => guess.result(given, file));
}
