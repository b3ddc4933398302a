import { type CopyError, quoted } from '../base/error.js';
import { type Warning, Warnings } from '../base/warnings.js';
import { rowLimit } from '../codec/dialect.js';
import { type Problem, problemError, valueProblem } from '../codec/errors.js';
import type { ColumnInfo } from '../codec/rows.js';
import { type BinarySource, refuseString, SourceReader } from '../codec/source.js';
import { parseTypeName } from '../codec/types.js';
import { Batch } from '../core/batch.js';
import { Owner } from '../core/owner.js';
import { Writer } from '../core/writer.js';
import { unpack } from './container.js';
import { type FileRows, lookFurther, SavedFileRows } from './file.js';
import { type Lookahead, MAX_LOOKAHEAD_BYTES } from './lookahead.js';
import { type ColumnMapping, checkMapping, isList } from './names.js';
import { openPlainFile } from './plain-file.js';
import { cellsOf } from './sample.js';
import {
  checkFileDialect,
  detectShape,
  type FileDialect,
  type FileShape,
  followsCopyRules,
  type Question,
} from './shape.js';
import { isOpen, type StyledColumn, settleByContext, sharedStyle, styledColumn } from './styles.js';
import { checkListedColumns, headingTarget, matchColumns, type Target } from './target.js';
import { guessTypes, TypeGuess } from './type-guess.js';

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

const PREVIEW_ROWS = 20;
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

const withoutUndefined = <T extends object>(object: T) =>
  Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;

function listed({ code, message, line, column, value }: CopyError): InspectionProblem {
  return withoutUndefined({ code, message, line, column, value }) as InspectionProblem;
}

function targetOf({ target, columns: mapping }: InspectOptions): Target | undefined {
  if (!target) return undefined;
  const positional = target.map(({ name }) => name);
  if (isList(mapping)) checkListedColumns(mapping, positional);
  return { columns: target.map(({ name, type }) => ({ name, type: parseTypeName(type) })), positional, mapping };
}

/** Reads the first rows, and tries each cell as its column's type. */
async function readPreview(owner: Owner, file: FileRows, columns: readonly StyledColumn[]) {
  const checks = columns.map(
    ({ source, type, style }) => new Writer(owner, { format: 'binary', columns: [{ source, type, local: style }] }),
  );
  const preview: (string | null)[][] = [];
  const problems: Problem[] = [];
  while (preview.length < PREVIEW_ROWS && problems.length < PREVIEW_ROWS * (columns.length + 1)) {
    const next = await file.next();
    if (!next) break;
    if (!(next instanceof Batch)) {
      problems.push(next.problem);
      continue;
    }
    const rows = Math.min(next.rows, PREVIEW_ROWS - preview.length);
    for (let row = 0; row < rows; row++) preview.push(cellsOf(next, row));
    columns.forEach((column, index) => {
      for (let from = 0; from < rows; from++) {
        const { next: row, fault } = (checks[index] as Writer).write(next, from);
        // What only a server can judge is no problem yet, and an open style is a question.
        const excused = fault === 'UNSURE' || (fault?.startsWith('OTHER_') && isOpen(column));
        if (fault && row < rows && !excused)
          problems.push(valueProblem(fault, column, next.line(row), next.cell(row, column.source)));
        from = fault ? row : row - 1;
      }
    });
  }
  return { preview, problems: problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)) };
}

async function askOfStyles(shape: FileShape, columns: readonly StyledColumn[]): Promise<Question[]> {
  const doubted = () => columns.filter((column) => isOpen(column) && column.evidence.doubt);
  await lookFurther(shape, columns, () => doubted().length > 0, shape.firstLine, !!shape.dialect.header);
  const questions = doubted().flatMap((column) => settleByContext(column, columns, shape.dialect.delimiter) ?? []);
  return questions.filter(({ option }, index) => questions.findIndex((other) => other.option === option) === index);
}

async function inspectBytes(owner: Owner, bytes: Lookahead, options: InspectOptions): Promise<Inspection> {
  const { dialect: given = {} } = options;
  const maxRowBytes = rowLimit(options.maxRowBytes);
  const warnings = new Warnings();
  const target = targetOf(options);
  const hints = { given, maxRowBytes, target: target && headingTarget(target), namesColumns: !target, asks: true };
  const shape = followsCopyRules(given) ? undefined : await detectShape(bytes, hints, warnings);
  // An accent may come late, and the dialect must still be right when it is passed back in.
  if (shape && !shape.text.decided) await shape.input.peek(MAX_LOOKAHEAD_BYTES);
  const plain = shape ? undefined : await openPlainFile(owner, bytes, given, maxRowBytes, undefined);
  const { names, named } = plain
    ? await plain.columns()
    : { names: shape?.names ?? [], named: !!shape?.dialect.header };

  const guessFrom = (rows: (string | null)[][]) => {
    const guesses = names.map(() => new TypeGuess());
    for (const cells of rows.filter((row) => row.length >= names.length)) {
      for (const [column, guess] of guesses.entries()) guess.add(cells[column]);
    }
    return guessTypes(guesses, given, shape?.dialect.delimiter ?? ',');
  };
  const sampled = shape && guessFrom(shape.rows.map(({ cells }) => cells));
  const match =
    target && names.length > 0 ? matchColumns(named ? names : undefined, target, shape?.firstLine ?? 1) : undefined;
  const columns = names.flatMap((name, source) => {
    const guess = sampled?.[source];
    const guessed = guess?.doubt
      ? { decimal: 'numeric', dateOrder: 'date' }[guess.doubt.option]
      : (guess?.type ?? 'text');
    const column = target
      ? target.columns.find((one) => one.name === match?.columns[source])
      : { name, type: parseTypeName(guessed) };
    const styled = column && styledColumn(source, column.name, column.type, given);
    if (styled && !shape) styled.style = { kind: 'none' };
    return styled ?? [];
  });

  const known = { names, types: undefined, width: names.length };
  const file = shape ? new SavedFileRows(owner, shape, known, columns, warnings) : (plain as FileRows);
  const questions = shape ? [...shape.questions, ...(await askOfStyles(shape, columns))] : [];
  const example = shape?.text.unreadable;
  if (example !== undefined) questions.unshift({ option: 'encoding', choices: COMMON_ENCODINGS, example });
  const { preview, problems } = await readPreview(owner, file, target ? columns : []);
  file.finish();

  const shared = sharedStyle(columns);
  const types = sampled
    ? sampled.map((guess, source) =>
        guess.doubt && !target && !isOpen(columns[source] as StyledColumn)
          ? (columns[source] as StyledColumn).type.name
          : guess.type,
      )
    : guessFrom(preview).map(({ type }) => type);
  const inspection: Inspection = {
    dialect: shape ? detectedDialect(shape, given, shared) : { ...given, format: given.format ?? 'csv' },
    columns: names.map((name, source) => ({ name, type: types[source] as string })),
    preview,
    warnings: warnings.list(),
    questions,
  };
  if (!options.target) return inspection;

  const missing = options.target.filter(({ name, required }) => required && !match?.columns.includes(name));
  return {
    ...inspection,
    mapping: Object.fromEntries(names.map((name, source) => [name, match?.columns[source] ?? null])),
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

/** Says how a file would be read. It reads only the start, and then closes the source. */
export async function inspect(source: BinarySource, options: InspectOptions = {}): Promise<Inspection> {
  refuseString(source, 'inspect');
  checkFileDialect(options.dialect ?? {});
  checkMapping(options.columns);
  const chunks = new SourceReader(source, options.signal);
  const owner = new Owner();
  let unpacked: Awaited<ReturnType<typeof unpack>> | undefined;
  try {
    unpacked = await unpack(chunks);
    return await inspectBytes(owner, unpacked.input, options);
  } finally {
    unpacked?.close();
    chunks.close();
    owner.releaseAll();
  }
}
