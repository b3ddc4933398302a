// Recognises files of the wrong kind by their first bytes, so that the error can say "a PDF document, not CSV".
import { CopyError } from '../base/error.js';
import { type Lookahead, MAX_LOOKAHEAD_BYTES } from '../input/lookahead.js';
import type { FileDialect } from './file-dialect.js';
import { sortOfJson, wrongJson } from './json/recognise.js';

const SAVE_AGAIN = 'Open it in a spreadsheet program, and save it as .xlsx or CSV.';
const UNPACK = 'Unpack it first. Only gzip, zstd and zip are unpacked on the way.';
const OLD_OFFICE = 'an Excel 97-2003 workbook (.xls) or another old Office file';

/** The first bytes of an Arrow file, or of an Arrow stream. */
export const ARROW_START = /^(ARROW1\0\0|\xff{4})/;

const SIGNATURES: [pattern: RegExp, what: string, hint: string][] = [
  [/^PK\x03\x04.*opendocument\.spreadsheet/s, 'an OpenDocument spreadsheet workbook (.ods)', SAVE_AGAIN],
  [/^\xd0\xcf\x11\xe0/, OLD_OFFICE, SAVE_AGAIN],
  [/^%PDF-/, 'a PDF document', 'Ask for the data as CSV.'],
  [
    /^PGCOPY\n\xff/,
    "in PostgreSQL's binary COPY format",
    "If its columns have exactly the right types, set format to 'binary'.",
  ],
  [/^PGDMP[\0-\x08]/, 'a pg_dump archive', 'Use pg_restore.'],
  [/^PAR1\x15/, 'a Parquet file', "Set format to 'parquet', or leave it out."],
  [ARROW_START, 'an Arrow file', "Set format to 'arrow', or leave it out."],
  [/^FEA1\0/, 'a Feather file of version 1', 'Have it written as version 2, which is Arrow.'],
  [/^SQLite format 3\0/, 'an SQLite database', 'Export the table as CSV.'],
  [
    /^(\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|\0.{3}ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])|II\*\0|MM\0\*|BM.{4}\0{4})/s,
    'an image',
    'Ask for the data as CSV.',
  ],
  [
    /^(ID3[\x02-\x04]\0|OggS\0|fLaC[\0\x80]|RIFF.{4}(WAVE|AVI )|\0.{3}ftyp|\x1aE\xdf\xa3)/s,
    'sound or video',
    'Ask for the data as CSV.',
  ],
  [/^(\xfd7zXZ|BZh\d1AY&SY|7z\xbc\xaf)/, 'a compressed archive', UNPACK],
  [/^.{257}ustar[\0 ]/s, 'a tar archive', UNPACK],
  [
    /^(\xef\xbb\xbf)?\s*<(!doctype html|html[\s>]|\?xml )/i,
    'a web page or an XML document',
    'If it was downloaded, the download may have failed.',
  ],
];

/** A workbook with a password is kept in the old Office container, as a stream of this name in UTF-16. */
const hasPassword = async (input: Lookahead) =>
  new TextDecoder('utf-16le').decode((await input.peek(MAX_LOOKAHEAD_BYTES)).bytes).includes('EncryptedPackage');

/** `wanted` is the format that the caller named, or else CSV. */
export async function refuseContainers(input: Lookahead, wanted: string): Promise<void> {
  const start = String.fromCharCode(...(await input.peek(512)).bytes);
  let [, what, hint] = SIGNATURES.find(([pattern]) => pattern.test(start)) ?? [];
  if (what === OLD_OFFICE && (await hasPassword(input))) {
    what = 'an Excel workbook or another Office file with a password';
    hint = 'Open it, and save a copy with no password.';
  }
  if (what) throw new CopyError(`the file is ${what}, not ${wanted}`, { code: `NOT_${wanted.toUpperCase()}`, hint });
}

export async function refuseOtherFormats(input: Lookahead, given: FileDialect): Promise<void> {
  await refuseContainers(input, 'CSV');
  const sort = given.delimiter === undefined && (await sortOfJson(input, false));
  if (sort) throw wrongJson(sort, 'CSV');
}
