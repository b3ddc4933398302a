// What a file shows before its columns are matched: its format, where its table starts, and its headings.
import { ignore } from '../base/async.js';
import { CopyError } from '../base/error.js';
import type { Warning } from '../base/warnings.js';
import { describedMatcher } from '../codec/inspect.js';
import { asWrittenUnder, ownColumns, readStart } from '../codec/preview.js';
import { cacheOf, reopen } from '../codec/reopen.js';
import type { FileDialect } from '../formats/file-dialect.js';
import { cached } from '../formats/format.js';
import { refuseContainers } from '../formats/signatures.js';
import { isBad } from '../formats/table.js';
import { decompressInput } from '../input/decompress.js';
import { SourceReader } from '../input/source.js';
import { defaultName } from '../schema/columns.js';
import type { Question } from '../schema/question.js';
import type { Column } from './destination.js';
import { spellingsOf } from './matching.js';
import { oneLine } from './text.js';

export interface Shape {
  dialect: FileDialect;
  /** The file's headings. A column without one has an empty string. */
  names: string[];
  /** The line of the first record of data. */
  firstLine: number | undefined;
  questions: Question[];
  warnings: Warning[];
}

export interface TopRow {
  line: number;
  text: string;
}

interface ShapeJob {
  given: FileDialect;
  target: readonly Column[];
  /** Whether to look far down the file for the first byte that is not ASCII, which shows the encoding. */
  thorough: boolean;
  signal: AbortSignal;
}

const TOP_ROWS = 20;
const TOP_CHARACTERS = 40;
const SNIFFED_BYTES = 16 * 1024;
/** Text may have a stray control character, or use a few as separators. */
const MAX_KINDS_OF_CONTROL = 12;

function isBinary(bytes: Uint8Array): boolean {
  const isUtf16 = bytes[0] === 0xff ? bytes[1] === 0xfe : bytes[0] === 0xfe && bytes[1] === 0xff;
  return !isUtf16 && new Set(bytes.filter((byte) => byte < 32)).size > MAX_KINDS_OF_CONTROL;
}

/** Any bytes can be cut into rows, so a file that is no text is refused before it gets questions about its encoding. */
async function formatOf(file: File, signal: AbortSignal): Promise<'xlsx' | 'csv'> {
  if ((await file.slice(0, 4).text().catch(ignore)) === 'PK\x03\x04') return 'xlsx';
  const chunks = new SourceReader(file, signal);
  const input = await decompressInput(chunks);
  try {
    await refuseContainers(input, 'CSV');
    if (!isBinary((await input.peek(SNIFFED_BYTES)).bytes)) return 'csv';
    throw new CopyError('the file is binary data, not CSV', { code: 'NOT_CSV' });
  } finally {
    input.close();
    chunks.close();
  }
}

async function detect(file: File, { given, target, thorough, signal }: ShapeJob): Promise<Shape> {
  const matcher = ownColumns(describedMatcher(target, Object.fromEntries(spellingsOf(target))).heading);
  let hasBadRows = false;
  const shape = await reopen(file, { dialect: asWrittenUnder(given), matcher, signal }, async (open, hints) => {
    let firstLine: number | undefined;
    if (thorough) await open.lookFurther?.();
    await readStart(open, (next) => {
      firstLine ??= isBad(next) ? next.problem.line : next.batch.line(0);
      hasBadRows ||= isBad(next);
    });
    open.finish();
    const { dialect, names } = open;
    return { dialect, names, firstLine, questions: hints.questions, warnings: hints.warnings.list() };
  });
  const header = shape.dialect.header !== false;
  // With a table to go by, a column with no heading makes bad rows, and a file with no header is as wide as the table.
  const own = { dialect: { ...shape.dialect, header }, matcher: ownColumns(undefined), signal };
  const { length } = header && !hasBadRows ? shape.names : await reopen(file, own, async ({ names }) => names);
  const names = Array.from(
    { length },
    (_, at) => (header && shape.names[at] !== defaultName(at) && shape.names[at]) || '',
  );
  return { ...shape, names, questions: shape.questions.filter(({ option }) => !(option in given)) };
}

export async function readShape(file: File, job: ShapeJob): Promise<Shape> {
  const cache = cacheOf(file);
  const format = await cached(cache, 'format', () => formatOf(file, job.signal));
  const given = { ...job.given, format };
  const thorough = job.thorough && format === 'csv';
  const key = JSON.stringify(['shape', asWrittenUnder(given), job.target, thorough]);
  return cached(cache, key, () =>
    detect(file, { ...job, given, thorough }).catch(async (error) => {
      const { question } = error as CopyError;
      if (!question || question.option in given) throw error;
      // The reader cannot go on without an answer, so the preview shows the first.
      const meanwhile = { ...given, [question.option]: question.choices[0] };
      const shape = await detect(file, { ...job, given: meanwhile, thorough });
      return { ...shape, questions: [question, ...shape.questions.filter(({ option }) => option !== 'header')] };
    }),
  );
}

/** The first records, titles included, whatever detection makes of them. */
export function readTop(file: File, found: FileDialect, signal: AbortSignal): Promise<TopRow[]> {
  const { format, sheet, entry, encoding, delimiter, quote, escape } = found;
  const dialect = {
    format,
    sheet,
    entry,
    encoding,
    delimiter,
    quote,
    escape,
    header: false,
    skipLines: 0,
    skipFooter: 0,
  };
  const top: TopRow[] = [];
  const add = (line: number, text: string) => top.push({ line, text: oneLine(text, TOP_CHARACTERS) });
  const read = () =>
    reopen(file, { dialect, matcher: ownColumns(undefined), signal }, async (open) => {
      for (let next = await open.next(); next; next = await open.next()) {
        if (isBad(next)) add(next.problem.line ?? 0, next.text);
        else
          for (let row = 0; row < next.batch.rows && top.length < TOP_ROWS; row++)
            add(next.batch.line(row), next.batch.cells(row).filter(Boolean).join(', '));
        if (top.length === TOP_ROWS) break;
      }
      return top;
    });
  // The rows above one that cannot be read are still on offer.
  return cached(cacheOf(file), JSON.stringify(['top', dialect]), read).catch(() => top);
}
