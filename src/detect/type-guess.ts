// The narrowest type that holds every value of a column, and loses nothing of any.
import type { DateOrder } from '../core/plan.js';
import type { FileDialect } from './shape.js';
import { isUuid, NUMBER_WITH, spellsNull } from './spelling.js';
import { unanimous } from './styles.js';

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
const REST = `(?:[ T](${CLOCK})(Z| ?UTC| ?[-+](?:0\\d|1[0-4])(?::?[0-5]\\d)?)?)?$`;
const ISO_DATE = new RegExp(`^(\\d{4})([-/])(\\d\\d)\\2(\\d\\d)${REST}`);
// Only whole years: the century of a short one would be a guess.
const LOCAL_DATE = new RegExp(`^(\\d\\d?)([-/.])(\\d\\d?)\\2(\\d{4})${REST}`);
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const NAMED_DATE = new RegExp(`^(\\d\\d?)([- ])([A-Za-z]{3})\\2(\\d{4})(?!T)${REST}`);
// A leading zero or a plus makes a code or a phone number, and so may spaces between digits. So
// does an exponent with neither a sign nor a decimal mark: 2E10 is as likely a part number.
const LOSES_SPELLING = /^[+−]|^-?0\d|^-0$|^[^.,]*\d[^\d.,]\d[^.,]*$|[eE][-+]?0*\d{4}|^.{1000}/;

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
  #integerDigits: 'integer' | 'bigint' | 'numeric' = 'integer';
  #marked: string | undefined;
  #hasComma = false;
  #hasBothMarks = false;
  #hasGaps = false;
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
    return /^(true|false)$/i.test(text) ? 'boolean' : isUuid(text) ? 'uuid' : TIME.test(text) ? 'time' : 'text';
  }

  #addNumber(text: string): boolean {
    const [point, comma] = [NUMBER_WITH['.'].test(text), NUMBER_WITH[','].test(text)];
    if (!(point || comma) || LOSES_SPELLING.test(text)) return false;
    this.#fits['.'] &&= point;
    this.#fits[','] &&= comma;
    if (/^-?\d+$/.test(text)) {
      const value = BigInt(text);
      if (BigInt.asIntN(64, value) !== value) this.#integerDigits = 'numeric';
      else if (BigInt.asIntN(32, value) !== value && this.#integerDigits === 'integer') this.#integerDigits = 'bigint';
      return true;
    }
    this.#integerDigits = 'numeric';
    if (/[.,]/.test(text)) this.#marked ??= text;
    this.#hasComma ||= text.includes(',');
    this.#hasBothMarks ||= text.includes(',') && text.includes('.');
    this.#hasGaps ||= /[^-+\d.,eE]/.test(text);
    return true;
  }

  #addMoment(text: string): boolean {
    const match = ISO_DATE.exec(text) ?? LOCAL_DATE.exec(text) ?? NAMED_DATE.exec(text);
    if (!match) return false;
    const [, first = '', separator, second = '', third, clock, zone] = match;
    const [a, b, c] = [Number(first), Number(second), Number(third)];
    if (first.length === 4) {
      if (!isRealDate(a, b, c)) return false;
    } else if (Number.isNaN(b)) {
      if (!isRealDate(c, MONTHS.indexOf(second.toLowerCase()) + 1, a)) return false;
    } else {
      this.#fits.dmy &&= isRealDate(c, b, a);
      this.#fits.mdy &&= isRealDate(c, a, b);
      this.#dotted ||= separator === '.';
      this.#local ??= text;
    }
    this.#hasTime ||= !!clock;
    // Times with and without an offset cannot share a column without a guess at the zone.
    this.#zoned ??= !!zone;
    return this.#zoned === !!zone;
  }

  /** What this column's values prove of the file's habits. */
  get shown(): Pick<FileDialect, 'decimal' | 'dateOrder'> {
    const fits = this.#fits;
    const numbers = this.#family === 'number' && fits['.'] !== fits[','] && (fits['.'] || this.#hasComma);
    const dates = this.#family === 'moment' && fits.dmy !== fits.mdy;
    return {
      decimal: numbers ? (fits['.'] ? '.' : ',') : undefined,
      dateOrder: dates ? (fits.dmy ? 'dmy' : 'mdy') : undefined,
    };
  }

  /** `given` is the caller's word, and `shared` what the other columns show. */
  result(given: FileDialect, shared: Pick<FileDialect, 'decimal' | 'dateOrder'>, delimiter: string): Guess {
    if (this.#family === 'number') return this.#numberGuess(given.decimal, shared.decimal, delimiter);
    if (this.#family !== 'moment')
      return { type: this.#family === 'time' ? 'time without time zone' : (this.#family ?? 'text') };
    const type = this.#zoned ? 'timestamp with time zone' : this.#hasTime ? 'timestamp without time zone' : 'date';
    if (this.#local === undefined) return { type };
    const dateOrder = given.dateOrder ?? this.shown.dateOrder ?? (this.#dotted ? 'dmy' : shared.dateOrder);
    if (dateOrder) return dateOrder !== 'ymd' && this.#fits[dateOrder] ? { type, dateOrder } : { type: 'text' };
    return { type: 'text', doubt: this.#fits.dmy ? { option: 'dateOrder', example: this.#local } : undefined };
  }

  #numberGuess(given: FileDialect['decimal'], shared: FileDialect['decimal'], delimiter: string): Guess {
    const type = this.#integerDigits;
    if (this.#marked === undefined) return { type };
    const fits = this.#fits;
    // Between commas, "1,2" is as likely a list, and with no comma at all 192.168.100.200 is no number.
    const unconvincing = !fits['.'] && (!this.#hasComma || (delimiter === ',' && !this.#hasBothMarks));
    if (!given && unconvincing) return { type: 'text' };
    const plain = !this.#hasComma && delimiter !== ';' ? '.' : undefined;
    const decimal = given ?? this.shown.decimal ?? shared ?? plain;
    if (!decimal) return { type: 'text', doubt: fits['.'] ? { option: 'decimal', example: this.#marked } : undefined };
    if (!fits[decimal]) return { type: 'text' };
    return { type, decimal: decimal === ',' || this.#hasComma || this.#hasGaps ? decimal : undefined };
  }
}

export function guessTypes(guesses: readonly TypeGuess[], given: FileDialect, delimiter: string): Guess[] {
  const shown = guesses.map((guess) => guess.shown);
  const shared = {
    decimal: unanimous(shown.map((one) => one.decimal)),
    dateOrder: unanimous(shown.map((one) => one.dateOrder)),
  };
  return guesses.map((guess) => guess.result(given, shared, delimiter));
}
