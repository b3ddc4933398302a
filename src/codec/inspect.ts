// Says how a file would be read, and what it leaves open, without reading all of it.
import { type CopyError, quoted } from '../base/error.js';
import { withoutUndefined } from '../base/objects.js';
import { type Problem, problemError } from '../base/problem.js';
import { type Warning, Warnings } from '../base/warnings.js';
import { Owner } from '../core/owner.js';
import { rowLimit } from '../formats/copy/dialect.js';
import { openPlainFile } from '../formats/copy/reader.js';
import { lookFurther, SavedFileRows } from '../formats/csv/reader.js';
import { detectShape, type FileShape } from '../formats/csv/sniff/shape.js';
import { checkFileDialect, type FileDialect, followsCopyRules } from '../formats/file-dialect.js';
import { type Unpacked, unpack } from '../formats/foreign.js';
import { isNdjson } from '../formats/json/recognise.js';
import type { ColumnInfo } from '../formats/rows/rows.js';
import { type Lookahead, MAX_LOOKAHEAD_BYTES } from '../input/lookahead.js';
import { type BinarySource, refuseString, SourceReader } from '../input/source.js';
import { type ColumnMapping, checkMapping, isList, type Match } from '../schema/names.js';
import type { Question } from '../schema/question.js';
import { isOpen, type StyledColumn, settleByContext, sharedStyle, styledColumn } from '../schema/styles.js';
import { checkListedColumns, headingTarget, matchColumns, type Target } from '../schema/target.js';
import { type Guess, guessTypes, TypeGuess } from '../schema/type-guess.js';
import { parseTypeName } from '../schema/types.js';
import { inspectNdjson } from './inspect-ndjson.js';
import { type Preview, readPreview } from './preview.js';

export interface TableColumn extends ColumnInfo {
  /** NOT NULL, with no default. */
  required: boolean;
}

export interface InspectOptions {
  /** What is known of the file. The rest is detected. */
  dialect?: FileDialect | undefined;
  /** A result of `describeTable`. */
  target?: readonly TableColumn[] | undefined;
  /** As an import's `columns`. */
  columns?: ColumnMapping | undefined;
  maxRowBytes?: number | undefined;
  signal?: AbortSignal | undefined;
}

export interface InspectionProblem {
  code: string;
  message: string;
  line?: number;
  column?: string;
  value?: string;
}

export interface Inspection {
  /** Can be passed back in, as an import's `dialect` or a conversion's `from`. */
  dialect: FileDialect & { format: NonNullable<FileDialect['format']> };
  /** The file's names, each with the type that its first rows suggest. */
  columns: ColumnInfo[];
  /** The first rows, as the file has them. */
  preview: (string | null)[][];
  warnings: Warning[];
  questions: Question[];
  /** With `target`: the column that each of the file's names would fill. */
  mapping?: Record<string, string | null>;
  /** With `target`: what would fail, in the header or in the preview. */
  problems?: InspectionProblem[];
}

const COMMON_ENCODINGS = [
  'windows-1252',
  'windows-1250',
  'windows-1251',
  'windows-1253',
  'shift_jis',
  'gbk',
  'big5',
  'euc-kr',
];

function listed({ code, message, line, column, value }: CopyError): InspectionProblem {
  return withoutUndefined({ code, message, line, column, value }) as InspectionProblem;
}

function targetOf({ target, columns: mapping }: InspectOptions): Target | undefined {
  if (!target) return undefined;
  const positional = target.map(({ name }) => name);
  if (isList(mapping)) checkListedColumns(mapping, positional);
  return { columns: target.map(({ name, type }) => ({ name, type: parseTypeName(type) })), positional, mapping };
}

function guessFrom(rows: Preview['rows'], width: number, given: FileDialect, delimiter: string): Guess[] {
  const guesses = Array.from({ length: width }, () => new TypeGuess());
  for (const cells of rows.filter((row) => row.length >= width)) {
    for (const [column, guess] of guesses.entries()) guess.add(cells[column]);
  }
  return guessTypes(guesses, given, delimiter);
}

/** The file's columns that would be loaded, each with its column's type. */
function matchedColumns(match: Match | undefined, target: Target, given: FileDialect): StyledColumn[] {
  return (match?.columns ?? []).flatMap((name, source) => {
    const column = target.columns.find((one) => one.name === name);
    return column ? styledColumn(source, column.name, column.type, given) : [];
  });
}

/** A column in doubt gets the type that an answer would give it, so that its question comes up. */
function guessedColumns(names: readonly string[], guesses: readonly Guess[], given: FileDialect): StyledColumn[] {
  return guesses.map(({ type, doubt }, source) => {
    const hoped = doubt ? { decimal: 'numeric', dateOrder: 'date' }[doubt.option] : type;
    return styledColumn(source, names[source] as string, parseTypeName(hoped), given);
  });
}

/** One question for each option, after reading as far as an import would. */
async function askOfStyles(shape: FileShape, columns: readonly StyledColumn[]): Promise<Question[]> {
  const doubted = () => columns.filter((column) => isOpen(column) && column.evidence.doubt);
  await lookFurther(shape, columns, () => doubted().length > 0, shape.firstLine, !!shape.dialect.header);
  const questions = doubted().flatMap((column) => settleByContext(column, columns, shape.dialect.delimiter) ?? []);
  return questions.filter(({ option }, index) => questions.findIndex((other) => other.option === option) === index);
}

export interface Job {
  owner: Owner;
  bytes: Lookahead;
  given: FileDialect;
  maxRowBytes: number;
  target: Target | undefined;
  thorough: boolean;
}

export interface Findings {
  inspection: Inspection;
  match: Match | undefined;
  /** In the preview's rows. */
  problems: Problem[];
}

async function inspectPlainFile({ owner, bytes, given, maxRowBytes, target }: Job): Promise<Findings> {
  const file = await openPlainFile(owner, bytes, given, maxRowBytes);
  const { names, named } = await file.columns();
  const match = target && names.length > 0 ? matchColumns(named ? names : undefined, target, 1) : undefined;
  const matched = target ? matchedColumns(match, target, given).filter(({ source }) => source < names.length) : [];
  const asWritten = matched.map((column): StyledColumn => ({ ...column, style: { kind: 'none' } }));
  const { rows, problems } = await readPreview(owner, file, asWritten);
  const guesses = guessFrom(rows, names.length, given, ',');
  const inspection = {
    dialect: withoutUndefined({ ...given, format: given.format ?? 'csv' }),
    columns: guesses.map(({ type }, source) => ({ name: names[source] as string, type })),
    preview: rows,
    warnings: [],
    questions: [],
  };
  return { inspection, match, problems };
}

async function inspectSavedFile({ owner, bytes, given, maxRowBytes, target, thorough }: Job): Promise<Findings> {
  const warnings = new Warnings();
  const hints = { given, maxRowBytes, target: target && headingTarget(target), asks: true };
  const shape = await detectShape(bytes, hints, warnings);
  // An accent may come late, and the dialect must still be right when it is passed back in.
  if (thorough && !shape.text.decided) await shape.input.peek(MAX_LOOKAHEAD_BYTES);

  const { names, dialect } = shape;
  const header = dialect.header ? names : undefined;
  const match = target && names.length > 0 ? matchColumns(header, target, shape.firstLine, shape) : undefined;
  const sampled = shape.rows.map(({ cells }) => cells);
  const guesses = guessFrom(sampled, names.length, given, dialect.delimiter);
  const columns = target ? matchedColumns(match, target, given) : guessedColumns(names, guesses, given);
  const file = new SavedFileRows(owner, shape, { names, types: undefined, width: names.length }, columns, warnings);

  const questions = [...shape.questions, ...(await askOfStyles(shape, columns))];
  const example = shape.text.unreadable;
  if (example !== undefined) questions.unshift({ option: 'encoding', choices: COMMON_ENCODINGS, example });
  const { rows, problems } = await readPreview(owner, file, target ? columns : []);
  file.finish();

  // Rows past the sample may have settled a doubt.
  const typeOf = ({ type, doubt }: Guess, column: StyledColumn) =>
    doubt && !target && !isOpen(column) ? column.type.name : type;
  const inspection = {
    dialect: detectedDialect(shape, given, sharedStyle(columns)),
    columns: guesses.map((guess, source) => ({
      name: names[source] as string,
      type: typeOf(guess, columns[source] as StyledColumn),
    })),
    preview: rows,
    warnings: warnings.list(),
    questions,
  };
  return { inspection, match, problems };
}

function withMapping({ inspection, match, problems }: Findings, target: readonly TableColumn[]): Inspection {
  const missing = target.filter(({ name, required }) => required && !match?.columns.includes(name));
  return {
    ...inspection,
    mapping: Object.fromEntries(inspection.columns.map(({ name }, source) => [name, match?.columns[source] ?? null])),
    problems: [
      ...(match?.errors ?? []).map(listed),
      ...missing.map(({ name }) => ({
        code: '23502',
        message: `the file has nothing for the required column ${quoted(name)}`,
        column: name,
      })),
      ...problems.map((problem) => listed(problemError(problem))),
    ],
  };
}

/** Leaves out what is still a question, so that passing it back in cannot pass a guess for an answer. */
function detectedDialect(shape: FileShape, given: FileDialect, shared: FileDialect): Inspection['dialect'] {
  const { delimiter, quote, escape, header } = shape.dialect;
  const dialect: Inspection['dialect'] = {
    ...given,
    format: 'csv',
    rules: 'spreadsheet',
    encoding: shape.text.unreadable === undefined ? shape.text.encoding.label : undefined,
    delimiter,
    quote,
    escape,
    header,
    skipLines: shape.skipLines,
    spaceAfterDelimiter: shape.syntax.spaceAfterDelimiter,
    decimal: given.decimal ?? shared.decimal,
    dateOrder: given.dateOrder ?? shared.dateOrder,
  };
  for (const { option } of shape.questions) dialect[option] = undefined;
  return withoutUndefined(dialect);
}

/** Unless `thorough`, it does not read far ahead for a first accent. */
export async function inspectFile(
  source: BinarySource,
  options: InspectOptions,
  thorough: boolean,
): Promise<Inspection> {
  refuseString(source, 'inspect');
  const given = options.dialect ?? {};
  checkFileDialect(given);
  checkMapping(options.columns);
  const chunks = new SourceReader(source, options.signal);
  const owner = new Owner();
  let unpacked: Unpacked | undefined;
  try {
    unpacked = await unpack(chunks);
    const job = {
      owner,
      bytes: unpacked.input,
      given,
      maxRowBytes: rowLimit(options.maxRowBytes),
      target: targetOf(options),
      thorough,
    };
    const inspectText = followsCopyRules(given) ? inspectPlainFile : inspectSavedFile;
    const findings = await ((await isNdjson(job.bytes, given)) ? inspectNdjson : inspectText)(job);
    return options.target ? withMapping(findings, options.target) : findings.inspection;
  } finally {
    unpacked?.close();
    chunks.close();
    owner.releaseAll();
  }
}

/** Says how a file would be read. It reads only the start, and then closes the source. */
export function inspect(source: BinarySource, options: InspectOptions = {}): Promise<Inspection> {
  return inspectFile(source, options, true);
}
