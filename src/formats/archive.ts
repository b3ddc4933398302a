// Opens a zip archive, which is either a workbook or holds the one data file to read.
import { CopyError, invalidOption, quoted } from '../base/error.js';
import { decompressInput } from '../input/decompress.js';
import { overLimit } from '../input/file-errors.js';
import type { Input } from '../input/input.js';
import { rangesOf } from '../input/ranges.js';
import { listZip, type ZipEntry } from '../input/zip.js';
import { onlyChoice } from '../schema/question.js';
import { cached, type Format, type Hints, type OpenFile } from './format.js';
import { refuseContainers } from './signatures.js';
import { wrapFile } from './wrap-file.js';

/** An archive can be made to hold itself. */
const MAX_ZIP_DEPTH = 2;

const OFFICE_PART = /^\/?(\[content_types\]\.xml|xl\/workbook\.xml)$/i;
/** What macOS, Windows and an open Excel leave beside a file. */
const JUNK_FILE = /(^|\/)(__MACOSX\/|\.[^/.][^/]*$|~\$[^/]*$|thumbs\.db$|desktop\.ini$)/i;
const ABOUT_THE_DATA = /(^|\/)(read_?me|licen[cs]e|copying|notice)(\.(txt|md))?$/i;
const DATA_FILE =
  /\.(csv|tsv|tab|psv|txt|dat|json|jsonl|ndjson|xls[xm]?|ods|parquet|pq|arrows?|feather)(\.(gz|zst))?$/i;

/** The names that look like data files. If there are none, every name but the junk files. */
function candidates(entries: readonly ZipEntry[]): string[] {
  const names = entries.map(({ name }) => name).filter((name) => !JUNK_FILE.test(name));
  const data = names.filter((name) => DATA_FILE.test(name) && !ABOUT_THE_DATA.test(name));
  return data.length > 0 ? data : names;
}

function chooseEntry(entries: readonly ZipEntry[], { given, questions }: Hints): ZipEntry {
  const names = candidates(entries);
  const wanted = given.entry ?? onlyChoice('entry', names, questions);
  if (wanted === undefined) throw new CopyError('the zip archive holds no file', { code: 'EMPTY_SOURCE' });
  const inFolders = entries.filter(({ name }) => name.endsWith(`/${wanted}`));
  const entry = entries.find(({ name }) => name === wanted) ?? (inFolders.length === 1 ? inFolders[0] : undefined);
  if (entry) return entry;
  throw invalidOption(
    `the zip archive has no file ${quoted(wanted)}`,
    `It has ${names.slice(0, 10).map(quoted).join(', ')}.`,
  );
}

/** `openInner` opens the file inside the archive, whatever its format. */
export async function openArchive(input: Input, hints: Hints, openInner: Format['open']): Promise<OpenFile> {
  const { given, zipDepth = 0 } = hints;
  await refuseContainers(input, given.format === 'xlsx' ? 'xlsx' : 'CSV');
  const start = String.fromCharCode(...(await input.peek(512)).bytes);
  if (!start.startsWith('PK')) throw new CopyError('the file is not an Excel workbook (.xlsx)', { code: 'NOT_XLSX' });

  const ranges = await rangesOf(input, 'a workbook or a zip archive');
  const what = /\[Content_Types\]|xl\/|_rels\/|docProps\//.test(start) ? 'the workbook' : 'the zip archive';
  const entries = await cached(hints.cache, 'entries', () => listZip(ranges, what, input.budget));
  if (entries.some(({ name }) => OFFICE_PART.test(name))) {
    const { format = 'xlsx' } = given;
    if (format === 'xlsx') return (await import('./xlsx/reader.js')).openSheet(input, entries, hints);
    const wanted = format.toUpperCase();
    const hint = "Set format to 'xlsx', or leave it out.";
    const message = `the file is an Excel workbook (.xlsx) or another Office file, not ${wanted}`;
    throw new CopyError(message, {
      code: format === 'text' || format === 'binary' ? 'NOT_CSV' : `NOT_${wanted}`,
      hint,
    });
  }

  if (zipDepth >= MAX_ZIP_DEPTH)
    throw overLimit(`zip archives lie inside each other deeper than the limit of ${MAX_ZIP_DEPTH}`, 'Unpack it first.');
  const asked = hints.questions?.length;
  const entry = chooseEntry(entries, hints);
  const found = hints.questions?.length === asked ? { entry: entry.name } : {};
  const chunks = entry.open();
  input.onClose(() => chunks.close());
  const inner = await decompressInput(chunks, { budget: input.budget });
  input.onClose(() => inner.close());
  const file = await openInner(inner, {
    ...hints,
    given: { ...given, entry: undefined },
    zipDepth: zipDepth + 1,
    cache: undefined,
  });
  return wrapFile(file, found, {
    async next() {
      const next = await file.next();
      // The archive's checksum comes at the end, which a reader that stops at an end marker never reaches.
      if (!next) while (await inner.read());
      return next;
    },
  });
}
