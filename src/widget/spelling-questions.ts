// Asks for the decimal mark or date order of a file of corrected bad rows, where detection could be wrong.
//
// Such a file is short, so one cell that a person typed can change what is detected: "4.50" among "1.250" and "2.500"
// would turn thousands into decimals. So we ask, unless the file's mark records the original's spelling.
import { DATE } from '../core/spelling.js';
import { ColumnStats } from '../schema/column-stats.js';
import type { Question } from '../schema/question.js';
import { holdsDates, holdsNumbers } from '../schema/spelling.js';
import { parseTypeName } from '../schema/types.js';
import type { Column } from './destination.js';
import type { Cells, Spelling } from './marked-file.js';

/** The last file that was sent. Its bad rows may come back in a file that lacks the mark of a download. */
export interface EarlierFile {
  names: readonly string[];
  spelling: Spelling;
  /** The first of its bad rows. */
  rows: readonly Cells[];
}

interface Seen {
  names: readonly string[];
  targets: Cells;
  rows: readonly Cells[];
  dialect: Spelling;
  importDialect: Spelling;
  questions: readonly Question[];
}

// A preview this long may not be the whole file.
const PREVIEW_ROWS = 20;

const KINDS = {
  decimal: { choices: ['.', ','], holds: holdsNumbers, add: 'addNumber', example: '1.250' },
  dateOrder: { choices: ['dmy', 'mdy'], holds: holdsDates, add: 'addDate', example: '03/04/2024' },
} as const;

function readsTwoWays(cell: string | null, option: keyof typeof KINDS): boolean {
  const stats = new ColumnStats();
  stats[KINDS[option].add](cell?.trim() ?? '', 0);
  return !!stats.example && !stats.has(DATE.NOT_DMY | DATE.NOT_MDY);
}

function resembles({ names, rows }: Seen, earlierFile: EarlierFile): boolean {
  const isAlike = (row: Cells, bad: Cells) =>
    2 * row.filter((cell, at) => cell && cell === bad[at]).length >= row.filter(Boolean).length;
  const alike = rows.filter((row) => earlierFile.rows.some((bad) => isAlike(row, bad)));
  return names.join('\n') === earlierFile.names.join('\n') && 2 * alike.length >= rows.length;
}

export function spellingQuestions(
  seen: Seen,
  columns: readonly Column[],
  isMarked: boolean,
  earlierFile?: EarlierFile,
): Question[] {
  const source = isMarked ? {} : earlierFile && resembles(seen, earlierFile) && earlierFile.spelling;
  if (!source) return [];
  return (['dateOrder', 'decimal'] as const).flatMap((option) => {
    const isAsked = seen.questions.some((question) => question.option === option);
    if (isAsked || seen.importDialect[option] || seen.dialect[option] === (source as Spelling)[option]) return [];
    const { choices, holds, example: madeUp } = KINDS[option];
    const fits = seen.targets.map((name) =>
      columns.some((column) => column.name === name && holds(parseTypeName(column.baseType ?? column.type))),
    );
    const cells = seen.rows.flatMap((row) => row.filter((_, at) => fits[at]));
    const example = cells.find((cell) => readsTwoWays(cell, option)) ?? (seen.rows.length >= PREVIEW_ROWS && madeUp);
    return example && fits.includes(true) ? [{ option, choices: [...choices], example }] : [];
  });
}
