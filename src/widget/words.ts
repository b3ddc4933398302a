// All that the widget says, in English. languages/ has the translations. None of it is markup.
import type { Warning } from '../base/warnings.js';
import type { ImportResult } from '../transfer/import/options.js';
import { differInYear, formatsOf, sentences } from './languages/formats.js';
import { asSentence, type ProblemDetails, type Reasons, reasonText } from './languages/reasons.js';

const { number, count, either, all, ...formats } = formatsOf('en');
const size = (bytes: number) => (bytes < 1000 ? count(bytes, 'byte') : formats.size(bytes));

const ORDINALS: Record<string, string> = { one: 'st', two: 'nd', few: 'rd' };

function dayOf(date: Date, withYear: boolean): string {
  const ending = ORDINALS[new Intl.PluralRules('en', { type: 'ordinal' }).select(date.getDate())] ?? 'th';
  const month = date.toLocaleString('en', { month: 'long' });
  return `${date.getDate()}${ending} of ${month}${withYear ? ` ${date.getFullYear()}` : ''}`;
}

const REASONS: Reasons = {
  notList: 'Not a list',
  notInteger: 'Not a whole number',
  notNumber: 'Not a number',
  notTimestamp: 'Not a date and time',
  notDate: 'Not a date',
  notTime: 'Not a time of day',
  notBoolean: 'Not a yes or no',
  notValid: 'Not a valid value',
  otherNumbers: 'Not written like the other numbers',
  otherDates: 'Not written like the other dates',
  cutCode: 'A spreadsheet has cut this code short',
  zone: 'The time zone is unclear',
  century: 'Write the year with four digits',
  noMatch: 'Not a known value',
  severalMatches: 'Fits more than one',
  tooLong: 'Too long',
  tooLarge: 'The number is too large',
  unreadable: 'Has a character that cannot be read',
  errorCell: 'The cell shows an error',
  unsavedFormula: 'The formula was never calculated',
  required: 'A required value is missing',
  noParent: 'Refers to something that does not exist',
  exists: 'Already exists',
  overlaps: 'Conflicts with a stored row',
  notAllowed: 'A value is not allowed',
  forbidden: 'You may not add this row',
  refused: 'The database refuses the row',
  rowTooLong: 'The row is too long',
  openQuote: 'A quoted field never closes',
  joinedRows: 'Quotation marks join several lines into one row',
  innerQuotes: 'Quotation marks inside a cell are not doubled',
  noHeading: 'A cell lies beside the table, under no name',
  cells: (found, wanted) => `The row has ${count(found, 'cell')}, and should have ${wanted}`,
};

const WARNINGS: Record<string, string> = {
  APOSTROPHE_DROPPED: 'Apostrophes that keep a spreadsheet from running a cell are left out.',
  TITLE_DROPPED: 'The lines above the table are left out.',
  BLANK_ROWS_DROPPED: 'Blank rows are left out.',
  CURRENCY_DROPPED: 'Currency signs are left out of numbers.',
  HEADER_REPEATED: 'Rows that repeat the column names are left out.',
  ROWS_MERGED: 'Quotation marks join several lines into one row. Check that none is a stray one.',
  HIDDEN_ROWS: 'Rows that are hidden or filtered out are read too.',
  HEADER_JOINED: 'The column names take several rows, which are joined.',
  SHORT_YEARS: 'Years of two digits are taken to be 1970 or later.',
  STRAY_QUOTES: 'Some quotation marks do not pair up, and are kept as written.',
};

export const ENGLISH = {
  // Choosing a file.
  drop: 'Drop a CSV file or an Excel workbook here',
  choose: 'Choose a file',
  paste: 'Or paste cells from a spreadsheet',
  pastedName: 'Pasted cells',
  template: 'Download an empty template',
  reading: 'Reading the file…',
  oneFile: 'Drop one file at a time. Nothing was stored.',
  another: 'Choose another file',
  size,

  // How it is read.
  readAs: 'How the file is read',
  encoding: 'Encoding',
  delimiter: 'Separator',
  header: 'First row',
  skipLines: 'Table starts at',
  topRow: (line: number, text: string) => `Row ${line}${text && `: ${text}`}`,
  skipFooter: 'Leave out at the end',
  footerRows: (rows: number) => (rows ? count(rows, 'row') : 'Nothing'),
  dateOrder: 'Date order',
  decimal: 'Decimal mark',
  notThatWay: 'The file cannot be read in that way, so the setting was put back.',
  undecided: 'Please choose',
  automatic: 'Automatic',
  encodings: {
    'utf-8': 'Unicode (UTF-8)',
    'utf-16le': 'Unicode (UTF-16)',
    'windows-1252': 'Western European',
    'windows-1250': 'Central European',
    'windows-1251': 'Cyrillic',
    'windows-1253': 'Greek',
    'windows-1254': 'Turkish',
    'windows-1255': 'Hebrew',
    'windows-1256': 'Arabic',
    'windows-1257': 'Baltic',
    macintosh: 'Western European (Mac)',
    shift_jis: 'Japanese',
    gbk: 'Simplified Chinese',
    big5: 'Traditional Chinese',
    'euc-kr': 'Korean',
  } as Record<string, string>,
  delimiters: { ',': 'Comma', ';': 'Semicolon', '\t': 'Tab', '|': 'Vertical bar' } as Record<string, string>,
  headers: { true: 'Column names', false: 'Data' } as Record<string, string>,
  dateOrders: { dmy: 'Day first', mdy: 'Month first', ymd: 'Year first' } as Record<string, string>,
  decimals: { '.': 'Point (1.5)', ',': 'Comma (1,5)' } as Record<string, string>,
  /** An empty string leaves the warning out. */
  warning: ({ code }: Warning): string => WARNINGS[code] ?? '',

  // Questions.
  askSheet: 'Which sheet has the rows to import?',
  askEncoding: 'Which of these looks right?',
  askDelimiter: (row: string) => `What separates the columns in “${row}”?`,
  askHeader: (row: string) => `The first row is “${row}”. What does it hold?`,
  askFooter: (row: string) => `The row “${row}” does not look like the others. Where does the table end?`,
  footerAnswer: (rows: number) =>
    rows ? `Leave out the last ${rows === 1 ? 'row' : count(rows, 'row')}` : 'Keep every row',
  askStart: (row: string) => `Where does the table start? The file has “${row}”.`,
  askNull: (example: string) => `What stands for a missing value? The file has “${example}”.`,
  nullAnswer: (text: string) => (text ? `“${text}”` : 'An empty cell'),
  askCentury: (example: string) => `Which year is meant by ${example}?`,
  centuryAnswer: (firstYear: number) => `One from ${firstYear} to ${firstYear + 99}`,
  askZone: (example: string) => `In which time zone should ${example} be stored?`,
  zoneAnswer: (zone: string) => (zone === 'as-written' ? 'As it is written' : zone),
  askDate: (example: string, readings: Date[]) =>
    `Is ${example} ${either(readings.map((date) => `the ${dayOf(date, differInYear(readings))}`))}?`,
  dateAnswer: (reading: Date) => dayOf(reading, true),
  askNumber: (example: string) => `How much is ${example}?`,
  numberAnswer: (reading: number, hasDecimals: boolean) =>
    `About ${Math.round(reading)}: the mark ${hasDecimals ? 'starts the decimals' : 'separates thousands'}`,
  askedLate: 'Further down, the file can be read in two ways. Nothing was stored. Answer the question, and try again.',
  askedAt: (line: number) => `See line ${number(line)} of the file.`,
  askTable: (row: string) => `A second table seems to begin with “${row}”. Which one should be imported?`,
  firstTable: 'The first table',
  secondTable: 'The second table',
  oneTable: 'It is all one table',
  firstTableApart: 'To import only the first table, save it as a file of its own.',

  // Matching columns.
  preview: 'Columns and first rows',
  previewStored: 'Columns and first rows, as they will be stored',
  inFile: (text: string) => `In the file: ${text}`,
  remembered: 'The columns are matched as they were the last time that a file had these headings.',
  forget: 'Forget these matches',
  matchesLost: 'The file now splits into other columns, so your matches no longer apply.',
  replacesAll: 'This import replaces everything that is stored, so the rows that are not in this file will be removed.',
  unnamed: (position: number) => `Column ${position}`,
  importAs: (fileColumn: string) => `Import “${fileColumn}” as`,
  ignore: 'Leave out',
  required: (label: string) => `${label} (required)`,
  missing: (labels: string[]) =>
    `Choose a column for ${all(labels)}, which ${labels.length === 1 ? 'is' : 'are'} required.`,
  nothingMatched: 'Choose at least one column to import.',
  unanswered: 'Answer what is asked above first.',
  badCells: (labels: string[]) => `The marked cells under ${all(labels)} will not fit.`,
  previewEnd: 'Last rows',
  badEnd: (flaw: string) => `One of the last lines cannot be read: ${flaw}.`,
  mayBeTotal: 'May be a total',
  mayBeMissing: 'Stored as this text',
  mayBeShortened: 'Digits may be lost',
  doubtfulCells: (labels: string[]) =>
    `Check the marked cells under ${all(labels)}. They will be stored as they are written.`,
  onlyUpdates: (labels: string[]) =>
    `The file has nothing for ${all(labels)}, so it can update stored rows, but not add new ones.`,
  emptySheet: 'This sheet has no rows to import. Choose another sheet or another file.',
  onlyBadRows:
    'This file has only the rows that a check refused. The check stored nothing, so the other rows are not in the table. Import the original file as well, and choose to import its other rows.',
  /** A cell as PostgreSQL prints it, for a column of this type. */
  storedValue: (text: string, _type: string) => text,
  badLine: (line: number, flaw: string) => `Line ${number(line)}: ${flaw}.`,
  flawIn: (column: string | undefined, flaw: string) => (column === undefined ? flaw : `${column}: ${flaw}`),
  flaw: (flaw: ProblemDetails): string => reasonText(REASONS, flaw) ?? asSentence(flaw),

  // Sending.
  onError: 'If a row has a problem',
  stop: 'Stop, and import nothing',
  skip: 'Import the other rows',
  import: 'Import',
  check: 'Check without importing',
  importing: 'Importing…',
  checking: 'Checking…',
  rows: (rows: number) => count(rows, 'row'),
  rate: (bytesPerSecond: number) => `${size(Math.round(bytesPerSecond))}/s`,
  timeLeft: (seconds: number) =>
    `About ${seconds < 90 ? count(Math.ceil(seconds), 'second') : count(Math.round(seconds / 60), 'minute')} left`,
  starting: 'Getting ready…',
  waiting: 'Waiting for the server…',
  finishing: 'Finishing…',
  cancel: 'Cancel',
  cancelled: 'Cancelled. Nothing was stored.',

  // The outcome.
  imported: ({ loaded }: ImportResult) => `${count(loaded, 'row')} imported`,
  checked: ({ loaded }: ImportResult) => `${count(loaded, 'row')} can be imported`,
  details: ({ updated, skipped, rejected, deleted }: ImportResult, dryRun: boolean) =>
    sentences(
      updated > 0 && `Of those, ${number(updated)} ${dryRun ? 'would replace' : 'replaced'} stored data.`,
      skipped > 0 && `Skipped as repeated or already stored: ${count(skipped, 'row')}.`,
      deleted > 0 && `${dryRun ? 'Would be removed' : 'Removed'}, as the file lacks them: ${count(deleted, 'row')}.`,
      rejected > 0 && `${count(rejected, 'row')} ${rejected === 1 ? 'has a problem' : 'have problems'}.`,
      dryRun && 'This was only a check. Nothing was stored.',
    ),
  badRows: (shown: number, total: number) =>
    shown < total ? `The first ${number(shown)} rows with problems` : 'Rows with problems',
  line: 'Line',
  row: 'Row',
  reason: 'Problem',
  skippedRows: (shown: number, total: number) =>
    shown < total ? `${number(shown)} of the skipped rows` : 'Skipped rows',

  // Correcting.
  correctHere: 'Correct the cells below, or drop their rows.',
  correctElsewhere: 'Download the rows below, correct them, and drop that file here.',
  unknownValues: 'Values that are not known',
  means: (column: string, value: string, rows: number) => `${column} “${value}” (${count(rows, 'row')}) means`,
  typeValue: 'Type the right value',
  cell: (column: string, line: number) => `${column}, line ${line}`,
  dropRow: 'Drop',
  dropLine: (line: number) => `Drop line ${line}`,
  previous: 'Previous',
  next: 'Next',
  page: (first: number, last: number, total: number) => `${number(first)} to ${number(last)} of ${number(total)}`,
  importCorrected: 'Import with these corrections',
  importCorrectedRows: 'Import the corrected rows',
  replacedBy: (line: number) => `Replaced by line ${number(line)}`,
  earlierReplacedBy: (line: number) => `An earlier row with the same key was replaced by line ${number(line)}`,
  useValue: (value: string) => `Use “${value}”`,
  undo: 'Undo',
  undoMatch: (column: string, value: string) => `Undo the match of ${column} “${value}”`,
  wasMatched: (column: string, value: string, meant: string) => `${column} “${value}” was matched to “${meant}”.`,
  stillBad: 'Some rows still have problems, so the file was only checked.',
  discard: 'Your corrections have not been imported. Discard them?',
  download: 'Download these rows',
  badRowsName: (stem: string) => `${stem} - to correct.xlsx`,
  back: 'Back',
  again: 'Import another file',

  // Failures. Each says what happened, whether anything was stored, and what to do.
  retry: 'Try again',
  listBad: 'Correct the rows here',
  /** Taken out of any sentence while `mayBeStored` is said. */
  nothingStored: 'Nothing was stored.',
  mayBeStored: 'The rows of the earlier try may have been stored. Look for them before you try again.',
  picture: (name: string) =>
    `“${name}” is a picture, not a table. Nothing was stored. Choose the file that has the data.`,
  busy: 'The server is busy with other imports. Nothing was stored. Try again in a moment.',
  notCsv: (name: string) =>
    `“${name}” is not a CSV file or an .xlsx workbook. Nothing was stored. Open it in a spreadsheet program, save it as one, and choose that file.`,
  emptyFile: (name: string) => `“${name}” has no rows. Nothing was stored. Choose another file.`,
  unreadable: (name: string) =>
    `“${name}” could not be read, or has changed since you chose it. Nothing was stored. Choose it again.`,
  forbidden: 'Your login has expired, or does not allow this. Nothing was stored. Sign in again, and then try again.',
  lost: 'The connection to the server failed. Nothing was stored. Check your network, and try again.',
  outcomeUnknown:
    'The connection was lost at the very end, so the rows may or may not have been stored. Look for them before you try again.',
  tooLarge: 'The file is larger than the server takes. Nothing was stored. Split it into smaller files.',
  ambiguous:
    'Further down, the file can be read in two ways. Nothing was stored. Set its encoding, date order and decimal mark, and try again.',
  badRow: (
    { line, column, value }: { line?: number | undefined; column?: string | undefined; value?: string | undefined },
    flaw: string,
  ) => {
    const place = [line ? `Line ${number(line)}` : 'A row', column, value && `“${value}”`].filter(Boolean).join(', ');
    return `${place}: ${flaw}. Nothing was stored. Correct it, or choose to import the other rows.`;
  },
  tooManyDeletes: 'This file would remove too many of the stored rows. Nothing was changed. Check that it is complete.',
  tooManyBad:
    'Too many rows have problems. Nothing was stored. Check how the file is read and its columns, and try again.',
  failed: (message: string, _code?: string) =>
    `Something went wrong (${message}). Nothing was stored. Try again, or tell the people who run this site.`,
  databaseDown: 'The database is not available just now. Nothing was stored. Try again in a few minutes.',
  cancelledTooLate: 'It was too late to cancel. The import had already finished.',
  cancelledUnsure:
    'You cancelled at the very end, and the server did not answer, so the rows may or may not have been stored. Look for them before you try again.',
  notTable: (name: string) => `“${name}” is not a table. Nothing was stored. Choose a CSV file or an Excel workbook.`,
};

export type Words = typeof ENGLISH;
