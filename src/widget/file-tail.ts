// Finds a file's last records without reading all of it, where that is possible: in CSV that is not compressed.
import { asWrittenUnder, ownColumns, readLast } from '../codec/preview.js';
import { cacheOf, reopen } from '../codec/reopen.js';
import { textOf } from '../formats/csv/joined-rows.js';
import type { FileDialect } from '../formats/file-dialect.js';
import { cached } from '../formats/format.js';
import { type BadRow, isBad, type Part } from '../formats/table.js';
import { isCompressed } from '../input/decompress.js';
import { countFooterLines } from '../input/lines.js';

/** More than `skipFooter` can leave out, even in UTF-16. */
const TAIL_BYTES = 640 * 1024;

const bytesOf = async (blob: Blob) => new Uint8Array(await blob.arrayBuffer());

/**
 * Where the first record begins. The file ends outside quotes, so an even number of them follows the end of a record.
 * Where stray quotes spoil that count, the reader still finds its way at the next quoted cell.
 */
function firstRecordIn(text: string, quote: string): number {
  let quotes = text.split(quote).length - 1;
  for (let at = 0; at < text.length / 8; at++) {
    if (text[at] === quote) quotes--;
    else if (quotes % 2 === 0 && (text[at] === '\n' || text[at] === '\r')) return at + 1;
  }
  return text.search(/[\r\n]/) + 1;
}

/** A file that ends as this one does, and how to read it. */
export async function endOf(file: File, dialect: FileDialect): Promise<{ blob: Blob; dialect: FileDialect }> {
  const isShort = file.size <= 2 * TAIL_BYTES;
  if (isShort || dialect.format !== 'csv' || isCompressed(await bytesOf(file.slice(0, 4))))
    return { blob: file, dialect };
  const { encoding = '', quote = '"' } = dialect;
  const unit = encoding.startsWith('utf-16') ? 2 : 1;
  const tail = file.slice(file.size - TAIL_BYTES - (file.size % unit));
  // Each byte, or each pair, becomes one character, so that places in the text are places in the file.
  const text = new TextDecoder(unit === 2 ? encoding : 'windows-1252').decode(await bytesOf(tail));
  // A file that starts as ASCII may end in any encoding.
  const own = { encoding: encoding === 'utf-8' ? undefined : dialect.encoding, header: false, skipLines: 0 };
  return { blob: tail.slice(unit * firstRecordIn(text, quote)), dialect: { ...dialect, ...own } };
}

/** How many lines the last `rows` rows take, since a cell may have line breaks. */
export function footerLines(file: File, found: FileDialect, rows: number, signal: AbortSignal): Promise<number> {
  if (found.format !== 'csv') return Promise.resolve(rows);
  const textsOf = (next: Part | BadRow) =>
    isBad(next) ? [next.text] : Array.from({ length: next.batch.rows }, (_, row) => textOf(next.batch, row));
  return cached(cacheOf(file), JSON.stringify(['footer', found, rows]), async () => {
    const { blob, dialect } = await endOf(file, { ...asWrittenUnder(found), skipFooter: 0 });
    const opening = { dialect, matcher: ownColumns(undefined), signal };
    const texts = await reopen(blob, opening, (open) => readLast(open, rows, textsOf));
    return texts.reduce((lines, text) => lines + countFooterLines(text), rows - texts.length);
  });
}
