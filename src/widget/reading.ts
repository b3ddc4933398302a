// How a file will be read into the table, given what the person has chosen so far.
import { CopyError } from '../base/error.js';
import { type Inspection, type InspectionProblem, inspect, inspectFile } from '../codec/inspect.js';
import type { FileDialect } from '../formats/file-dialect.js';
import { nameFinder } from '../schema/names.js';
import type { Question } from '../schema/question.js';
import type { Column } from './destination.js';

export type Option = Question['option'];
export type Setting = Exclude<Option, 'sheet' | 'entry' | 'path'>;

/** In the order in which they are shown and asked. */
export const OPTIONS: readonly Setting[] = ['encoding', 'delimiter', 'header', 'dateOrder', 'decimal'];

export interface Choices {
  dialect: Pick<FileDialect, Option>;
  /** By `headerKey`: for each of the file's columns, the table's or `null`. A corrected file finds its own again. */
  targets: ReadonlyMap<string, readonly (string | null)[]>;
  /** Matches that outlive a change of encoding, which respells the header. */
  byPosition?: readonly (string | null)[] | undefined;
}

export interface Reading {
  /** What was detected or chosen, to show. */
  dialect: FileDialect;
  /** What the import is told. It settles the rest as the preview did, and sees further. */
  told: FileDialect;
  /** Empty where the file has no header. */
  names: string[];
  targets: readonly (string | null)[];
  rows: Inspection['preview'];
  questions: Question[];
  warnings: Inspection['warnings'];
  problems: InspectionProblem[];
  missing: Column[];
}

export const headerKey = (names: readonly string[]): string => JSON.stringify(names);

/** A label outranks an alias, and an alias a column's own name, which people do not see. */
function spellingsOf(columns: readonly Column[]): Map<string, string> {
  return new Map([
    ...columns.map(({ name }) => [name, name] as const),
    ...columns.flatMap(({ name, aliases = [] }) => aliases.map((alias) => [alias, name] as const)),
    ...columns.map(({ name, label }) => [label, name] as const),
  ]);
}

function matchByName(names: readonly string[], columns: readonly Column[]): (string | null)[] {
  const spellings = spellingsOf(columns);
  const findExactly = nameFinder([...spellings.keys()]);
  // Two spellings of one column may look alike, and would cancel out in a single finder.
  const finders = columns.map(({ name }) => {
    const own = [...spellings].flatMap(([spelling, column]) => (column === name ? [nameFinder([spelling])] : []));
    return { name, matches: (text: string) => own.some((find) => find(text) !== undefined) };
  });
  const found = names.map((text) => {
    const [only, rival] = finders.filter(({ matches }) => matches(text));
    return (rival ? spellings.get(findExactly(text) ?? '') : only?.name) ?? null;
  });
  return found.map((column, index) => (found.indexOf(column) === index ? column : null));
}

/** The first look finds the file's shape and names. The second judges its values as the columns chosen for them. */
export async function readFile(
  file: File,
  target: readonly Column[],
  choices: Choices,
  signal: AbortSignal,
  thorough: boolean,
): Promise<Reading> {
  const columns = Object.fromEntries(spellingsOf(target));
  const shape = await inspectFile(
    file,
    { dialect: { ...choices.dialect, format: 'csv' }, target, columns, signal },
    thorough,
  );
  const mayHaveRows =
    shape.preview.length > 0 || shape.questions.length > 0 || shape.problems?.some(({ code }) => code.startsWith('22'));
  if (!mayHaveRows || shape.columns.length === 0) throw new CopyError('the file has no rows', { code: 'EMPTY_SOURCE' });

  const { encoding, decimal: _, dateOrder: __, ...found } = shape.dialect;
  const told = { ...found, ...choices.dialect };
  const hasHeader = told.header !== false;
  // With no header to go by, the first look took the file to be as wide as the table.
  const own = hasHeader ? shape : await inspect(file, { dialect: { encoding, ...told }, signal });
  const names = own.columns.map(({ name }) => (hasHeader ? name : ''));
  const targets =
    choices.targets.get(headerKey(names)) ??
    (choices.byPosition?.length === names.length ? choices.byPosition : undefined) ??
    (hasHeader ? matchByName(names, target) : names.map((_, index) => target[index]?.name ?? null));
  const values = await inspect(file, {
    dialect: { encoding, header: hasHeader, ...told },
    target,
    columns: targets,
    signal,
  });

  const ofShape = shape.questions.filter(({ option }) => option !== 'decimal' && option !== 'dateOrder');
  const ofValues = values.questions.filter(({ option }) => option === 'decimal' || option === 'dateOrder');
  const { decimal, dateOrder } = values.dialect;
  return {
    dialect: { encoding, decimal, dateOrder, ...told },
    told,
    names,
    targets,
    rows: values.preview,
    questions: [...ofShape, ...ofValues],
    warnings: [...new Map([...shape.warnings, ...values.warnings].map((one) => [one.code, one])).values()],
    problems: values.problems?.filter(({ line }) => line !== undefined) ?? [],
    missing: target.filter(({ name, required }) => required && !targets.includes(name)),
  };
}
