// `inspect`, which says how a file would be read, and what is ambiguous in it, without reading all of it.
//
// It opens the file's start twice, in the same way as an import. The first pass reads every cell as it is written,
// which gives the names, the preview and the guessed types. The second reads the cells into typed columns, which
// raises the questions and the problems that an import would meet.

import { type CopyError, checkSwitches, quoted } from '../base/error.js';
import { withoutUndefined } from '../base/objects.js';
import { checkOptionNames, optionNames } from '../base/option-names.js';
import { type Problem, problemError } from '../base/problem.js';
import { type Warning, Warnings } from '../base/warnings.js';
import { checkZone } from '../base/zones.js';
import { Owner } from '../core/owner.js';
import { rowLimit } from '../formats/copy/dialect.js';
import { checkFileDialect, DIALECT_FIELDS, type FileDialect } from '../formats/file-dialect.js';
import { openTable } from '../formats/open.js';
import type { ColumnInfo } from '../formats/rows/rows.js';
import type { SchemaField } from '../formats/table.js';
import { Budget } from '../input/budget.js';
import { decompressInput } from '../input/decompress.js';
import { Input } from '../input/input.js';
import { rereadable } from '../input/lookahead.js';
import { type BinarySource, refuseString, SourceReader } from '../input/source.js';
import type { Destination, Header, Match, Matcher } from '../schema/matcher.js';
import { destination, isProblem } from '../schema/matcher.js';
import { type ColumnMapping, checkMapping } from '../schema/names.js';
import type { Question } from '../schema/question.js';
import { isOpen } from '../schema/styles.js';
import { tableMatcher } from '../schema/target.js';
import type { Guess } from '../schema/type-guess.js';
import type { ColumnType } from '../schema/types.js';
import { parseTypeName } from '../schema/types.js';
import { asWrittenUnder, ownColumns, readAsTyped, readAsWritten } from './preview.js';

export interface TableColumn extends ColumnInfo {
  /** NOT NULL, with no default. */
  required: boolean;
  /** For a domain, the type under it. */
  baseType?: string;
  /** For an enum, its labels in order. */
  choices?: string[];
  /** For a `timestamptz`, the session's zone unless that is UTC. It settles abbreviations such as IST. */
  sessionZone?: string;
}

export interface InspectOptions {
  /** What is known of the file. The rest is detected. */
  dialect?: FileDialect | undefined;
  /** A result of `describeTable`. */
  target?: readonly TableColumn[] | undefined;
  /** As an import's `columns`. */
  columns?: ColumnMapping | undefined;
  /** As an import's `flatten`. */
  flatten?: boolean | undefined;
  /** As an import's `zone`. */
  zone?: string | undefined;
  maxRowBytes?: number | undefined;
  signal?: AbortSignal | undefined;
}

const INSPECT_OPTIONS = optionNames<InspectOptions>({
  dialect: 1,
  target: 1,
  columns: 1,
  flatten: 1,
  zone: 1,
  maxRowBytes: 1,
  signal: 1,
});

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
  /** With `target`: the preview's rows as they would be stored. A cell that would fail, or fills no column, is as it was. */
  stored?: (string | null)[][];
  /** With `target`: what would fail, in the header or in the preview. */
  problems?: InspectionProblem[];
}

function toInspectionProblem({ code, message, line, column, value }: CopyError): InspectionProblem {
  return withoutUndefined({ code, message, line, column, value }) as InspectionProblem;
}

/** An ambiguous column gets the type that an answer would give it, so that the second pass raises its question. */
const candidateType = ({ type, ambiguity }: Guess) =>
  parseTypeName(ambiguity ? { decimal: 'numeric', dateOrder: 'date' }[ambiguity.option] : type);

/** An import stops at a name that has no column. This notes it, leaves it out, and reads on. */
class LenientMatcher implements Matcher {
  readonly heading: Matcher['heading'];
  readonly known: Matcher['known'];
  readonly knownNames: Matcher['knownNames'];
  readonly #strict: Matcher;
  #match: Match | undefined;

  constructor(strict: Matcher) {
    this.#strict = strict;
    this.heading = strict.heading;
    this.known = strict.known;
    this.knownNames = strict.knownNames;
  }

  byHeader(header: Header): Match {
    this.#match = this.#strict.byHeader(header);
    return { destinations: header.names.map((_, at) => this.#match?.destinations[at] ?? null), errors: [] };
  }

  byKeys(keys: readonly string[]): (Destination | null)[] {
    return this.#strict.byKeys(keys).map((placement) => (isProblem(placement) ? null : placement));
  }

  /** For a file with these columns. */
  outcome(names: readonly string[]): Match {
    const errors = () => this.#strict.byKeys(names).filter(isProblem).map(problemError);
    return this.#match ?? { destinations: this.byKeys(names), errors: errors() };
  }
}

/** For a table as `describeTable` gives it. */
export function describedMatcher(
  target: readonly TableColumn[],
  mapping: ColumnMapping | undefined,
  flatten = false,
): Matcher {
  const columns = target.map(describedDestination);
  return tableMatcher({ columns, positional: target.map(({ name }) => name), mapping, flatten });
}

export const describedDestination = ({ name, type, baseType, choices }: TableColumn): Destination =>
  destination(name, { ...parseTypeName(baseType ?? type), name: type }, choices && 'E');

function targetFindings(target: readonly TableColumn[], names: readonly string[], match: Match, problems: Problem[]) {
  const filled = match.destinations.map((one) => one?.name ?? null);
  const missing = target.filter(({ name, required }) => required && !filled.includes(name));
  return {
    mapping: Object.fromEntries(names.map((name, at) => [name, filled[at] ?? null])),
    problems: [
      ...match.errors.map(toInspectionProblem),
      ...missing.map(({ name }) => ({
        code: '23502',
        message: `the file has nothing for the required column ${quoted(name)}`,
        column: name,
      })),
      ...problems.map((problem) => toInspectionProblem(problemError(problem))),
    ],
  };
}

/** `start` gives the file from its first byte each time. */
async function examine(start: () => Input, owner: Owner, options: InspectOptions): Promise<Inspection> {
  const { target, dialect = {} } = options;
  const maxRowBytes = rowLimit(options.maxRowBytes);
  const open = async (matcher: Matcher, given: FileDialect) => {
    const hints = {
      owner,
      given,
      matcher,
      nested: options,
      maxRowBytes,
      warnings: new Warnings(),
      questions: [] as Question[],
    };
    return { file: await openTable(start(), hints), hints };
  };
  const toTarget = target && new LenientMatcher(describedMatcher(target, options.columns, options.flatten));
  const { file: asWritten } = await open(
    { ...ownColumns(toTarget?.heading), known: toTarget?.known },
    asWrittenUnder(dialect),
  );
  const { rows: preview, lines, guesses } = await readAsWritten(asWritten);
  const { names } = asWritten;

  const candidateTypes = guesses.map(candidateType);
  const { file, hints } = await open(toTarget ?? ownColumns(undefined, candidateTypes), dialect);
  // The dialect must still be right when it is passed back in.
  await file.lookFurther?.();
  const match = toTarget?.outcome(names);
  const columnOf = ({ name, cell }: SchemaField) => ({
    type: match ? match.destinations.find((one) => one?.name === name)?.type : candidateTypes[cell],
    choices: target?.find((column) => column.name === name)?.choices,
  });
  const sessionZone = target?.find((column) => column.sessionZone)?.sessionZone;
  const { rows, fields } = await readAsTyped(file, hints, { columnOf, zone: options.zone, sessionZone });
  file.finish();

  // Rows past the sample may have resolved an ambiguity.
  const isSettled = (at: number) => !target && !!fields[at]?.spelling && !isOpen(fields[at].spelling);
  const columns = guesses.map(({ type, ambiguity }, at) => ({
    name: names[at] as string,
    type: ambiguity && isSettled(at) ? (candidateTypes[at] as ColumnType).name : type,
  }));
  const inspection = {
    dialect: withoutUndefined({ ...file.dialect, firstYear: dialect.firstYear }),
    columns,
    preview,
    warnings: hints.warnings.list(),
    questions: hints.questions,
  };
  if (!target || !match) return inspection;
  const stored = preview.map((row, index) =>
    row.map((text, at) => {
      const value = rows.find(({ line }) => line === lines[index])?.values.get(match.destinations[at]?.name);
      return value === undefined ? text : value;
    }),
  );
  const problems = rows.flatMap((row) => row.problems);
  return { ...inspection, stored, ...targetFindings(target, names, match, problems) };
}

/** Says how a file would be read. It reads only the start, and then closes the source. */
export async function inspect(source: BinarySource, options: InspectOptions = {}): Promise<Inspection> {
  refuseString(source, 'inspect');
  const unknown = new Warnings();
  checkOptionNames(options, INSPECT_OPTIONS, '', unknown);
  checkOptionNames(options.dialect, DIALECT_FIELDS, 'dialect', unknown);
  checkFileDialect(options.dialect ?? {});
  checkMapping(options.columns);
  checkSwitches(options, ['flatten']);
  checkZone(options.zone);
  const chunks = new SourceReader(source, options.signal);
  const owner = new Owner();
  const inputs: Input[] = [];
  try {
    const first = await decompressInput(chunks, { ranges: chunks.ranges, budget: new Budget(options.signal) });
    const again = rereadable(first);
    inputs.push(first);
    const start = () => inputs[inputs.push(new Input(again(), first.setup)) - 1] as Input;
    const found = await examine(start, owner, options);
    return { ...found, warnings: [...unknown.list(), ...found.warnings] };
  } finally {
    for (const input of inputs) input.close();
    chunks.close();
    owner.releaseAll();
  }
}
