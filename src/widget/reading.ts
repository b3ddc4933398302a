// Works out how a file will be read into the table, given what the person has chosen so far: its dialect, its column
// matches, its preview and its open questions.
import { CopyError } from '../base/error.js';
import { withoutUndefined } from '../base/objects.js';
import type { Warning } from '../base/warnings.js';
import { readAsTyped } from '../codec/preview.js';
import { reopen } from '../codec/reopen.js';
import type { FileDialect } from '../formats/file-dialect.js';
import type { SchemaField } from '../formats/table.js';
import type { Question } from '../schema/question.js';
import type { Column, Destination } from './destination.js';
import { footerLines } from './file-tail.js';
import { type Mark, OWN_COLUMNS, readMark } from './marked-file.js';
import { matchByName } from './matching.js';
import type { Targets } from './memory.js';
import { type PreviewRow, previewRows, targetOf, typingFor } from './preview-rows.js';
import { readShape, type Shape } from './shape.js';
import { type EarlierFile, spellingQuestions } from './spelling-questions.js';

/** What a question can settle: the dialect, and the import's `zone`. */
type Answers = FileDialect & { zone?: string | undefined };

export interface Choices {
  /** Here `skipFooter` counts rows, as a person does. An import counts lines. */
  dialect: Answers;
  /** For each of the file's columns, the table's or `null`. They hold for as long as the file has as many columns. */
  targets?: Targets | undefined;
}

export interface Reading {
  /** What was detected or chosen, to show. */
  dialect: Answers;
  /**
   * The dialect that the import is given. The import detects the rest as the preview did, but from more of the file.
   */
  importDialect: FileDialect;
  /** The time zone that the person chose, if the grant has none. */
  zone: string | undefined;
  /** How many columns at the start are the widget's own. The lists below leave them out. */
  lead: number;
  /** Set for a download of bad rows. */
  mark: Mark | undefined;
  /** The file's headings. A column without one has an empty string. */
  names: string[];
  targets: Targets;
  matchedBy: 'hand' | 'memory' | 'name';
  /** The first records. */
  preview: PreviewRow[];
  /** The cells of those that are rows. */
  rows: (string | null)[][];
  /** How the first rows spell their numbers and dates. */
  fields: readonly SchemaField[];
  /** A sheet that has no rows. Another may have some. */
  isEmpty: boolean;
  questions: Question[];
  warnings: Warning[];
  /** Required columns that nothing fills, without which no row could be stored. */
  missing: Column[];
  /** Required columns that nothing fills, and that an update of a stored row does without. */
  missingIfNew: Column[];
}

export interface ReadingJob {
  file: File;
  destination: Destination;
  choices: Choices;
  earlierFile: EarlierFile | undefined;
  recall(names: readonly string[]): Targets | undefined;
  signal: AbortSignal;
  /** Whether to look far down the file for the first byte that is not ASCII, which shows the encoding. */
  thorough: boolean;
}

/** Whether a question is about the file's rows, and not about its shape. */
const isOfRows = ({ option }: Question) => ['decimal', 'dateOrder', 'firstYear', 'zone', 'skipFooter'].includes(option);

/** A lone row that may be data as well as names is left for the person to decide. */
function hasNoRows({ names, firstLine, questions }: Shape, target: readonly Column[]): boolean {
  if (names.length === 0) return true;
  if (firstLine !== undefined) return false;
  if (questions.some(({ option }) => option !== 'header' && option !== 'delimiter' && option !== 'sheet')) return false;
  const takesOnlyText = target.slice(0, names.length).every(({ type }) => /^(text|char|citext)/.test(type));
  const mayBeData = takesOnlyText || names.some((name) => /^\W*\d[\d\W]*$/.test(name));
  return !mayBeData || !questions.some(({ option }) => option === 'header');
}

/**
 * Converts the choices of a `skipFooter` question from lines, which a reader counts, to rows, which a person counts.
 */
export function footerInRows(question: Question, importDialect: FileDialect, { dialect }: Choices): Question {
  if (question.option !== 'skipFooter') return question;
  const surplus = (importDialect.skipFooter ?? 0) - (dialect.skipFooter ?? 0) + (question.extraLines ?? 0);
  return { ...question, choices: question.choices.map((lines) => lines && Number(lines) - surplus) };
}

function findMissing({ columns, terms }: Destination, targets: Targets): Pick<Reading, 'missing' | 'missingIfNew'> {
  const unfilled = columns.filter(({ name }) => !targets.includes(name));
  const keys = terms.updates?.keys;
  const isNeeded = ({ name, required }: Column) => required && (!keys || keys.includes(name));
  return {
    missing: unfilled.filter(isNeeded),
    missingIfNew: unfilled.filter((column) => column.required && !isNeeded(column)),
  };
}

function chooseTargets(job: ReadingJob, names: string[], hasHeader: boolean): Pick<Reading, 'targets' | 'matchedBy'> {
  const { columns } = job.destination;
  const { targets } = job.choices;
  if (targets?.length === names.length) return { targets, matchedBy: 'hand' };
  if (!hasHeader) return { targets: names.map((_, index) => columns[index]?.name ?? null), matchedBy: 'name' };
  const byName = matchByName(names, columns);
  const recalled = job.recall(names);
  // The table may have changed since.
  const holds = recalled?.every((name) => name === null || columns.some((column) => column.name === name));
  if (recalled && holds && recalled.some((name, index) => name !== byName[index]))
    return { targets: recalled, matchedBy: 'memory' };
  return { targets: byName, matchedBy: 'name' };
}

/** The first pass finds the file's shape, and is kept while only the matches change. The second is the import's own. */
export async function readFile(job: ReadingJob): Promise<Reading> {
  const { file, destination, choices, signal, thorough } = job;
  const target = targetOf(destination);
  const { values: _, ...granted } = destination.terms.dialect;
  const { zone, ...given } = { ...choices.dialect, ...granted };
  const shapeUnder = (dialect: FileDialect) => readShape(file, { given: dialect, target, thorough, signal });
  if (given.skipFooter && granted.skipFooter === undefined) {
    const { dialect } = await shapeUnder(withoutUndefined(given, ['skipFooter']));
    given.skipFooter = await footerLines(file, dialect, given.skipFooter, signal);
  }
  const shape = await shapeUnder(given);
  const isEmpty = hasNoRows(shape, target);
  const hasSheets = shape.questions.some(({ option }) => option === 'sheet') || given.sheet !== undefined;
  if (isEmpty && !hasSheets) throw new CopyError('the file has no rows', { code: 'EMPTY_SOURCE' });

  const mark = readMark(shape.names);
  // These detected settings are not passed to the import, which would take them for the person's choice: one column's
  // style would apply to all the others, and an explicit quote would excuse stray ones.
  const { encoding, decimal: _d, dateOrder: _o, quote, ...found } = shape.dialect;
  const importDialect: Answers = {
    ...found,
    ...(quote && quote !== '"' && { quote }),
    ...(mark && { ...mark.spelling, header: true }),
    ...given,
  };
  const hasHeader = importDialect.header !== false;
  const lead = mark && hasHeader ? OWN_COLUMNS : 0;
  const names = shape.names.slice(lead);
  const { targets, matchedBy } = chooseTargets(job, names, hasHeader);
  const { matcher, typing } = typingFor(destination, withLead(lead, targets), zone);
  const readRows = () =>
    reopen(
      file,
      { dialect: { encoding, header: hasHeader, ...importDialect }, matcher, signal },
      async (open, hints) => {
        const { rows, fields } = await readAsTyped(open, hints, typing);
        open.finish();
        return { rows, fields, dialect: open.dialect, questions: hints.questions, warnings: hints.warnings.list() };
      },
    );
  let typed = await readRows();
  // The import knows no labels or aliases, and so may take a first row of words for more of the headings.
  if (shape.firstLine !== undefined && importDialect.header && typed.rows[0]?.line !== shape.firstLine) {
    Object.assign(importDialect, { header: false, skipLines: shape.firstLine - 1 }, granted);
    typed = await readRows();
  }

  const { decimal, dateOrder } = typed.dialect;
  const ofShape = shape.questions.filter((one) => !isOfRows(one) && (!isEmpty || one.option === 'sheet'));
  const preview = previewRows(typed.rows, typed.questions, { lead, targets }, destination);
  const reading: Reading = {
    dialect: {
      encoding,
      decimal,
      dateOrder,
      quote,
      ...importDialect,
      header: shape.dialect.header,
      skipLines: found.skipLines,
    },
    importDialect,
    zone,
    lead,
    mark: lead ? mark : undefined,
    names,
    targets,
    matchedBy,
    preview,
    rows: preview.flatMap(({ cells }) => (cells ? [cells.map(({ text }) => text)] : [])),
    fields: typed.fields,
    isEmpty,
    questions: [
      ...ofShape,
      ...typed.questions.filter(isOfRows).map((one) => footerInRows(one, importDialect, choices)),
    ],
    warnings: [...new Map([...shape.warnings, ...typed.warnings].map((one) => [one.code, one])).values()],
    ...findMissing(destination, targets),
  };
  for (const question of spellingQuestions(reading, target, !!mark, job.earlierFile)) {
    reading.questions.push(question);
    reading.dialect[question.option] = undefined;
  }
  return reading;
}

export const withLead = (lead: number, targets: Targets): Targets => [...new Array(lead).fill(null), ...targets];
