import { CopyError } from '../base/error.js';
import type { Lookahead } from '../input/lookahead.js';
import type { FileDialect } from './file-dialect.js';
import { sortOfJson, wrongJson } from './json/recognise.js';

const SAVE_AS_CSV = 'Open it in a spreadsheet program, and save it as CSV.';
const UNPACK = 'Unpack it first. Only gzip is unpacked on the way.';

const SIGNATURES: [pattern: RegExp, what: string, hint: string][] = [
  [/^PK\x03\x04.*opendocument\.spreadsheet/s, 'an OpenDocument spreadsheet workbook (.ods)', SAVE_AS_CSV],
  [
    /^PK\x03\x04.*(\[Content_Types\]|xl\/|_rels\/|docProps\/)/s,
    'an Excel workbook (.xlsx) or another Office file',
    SAVE_AS_CSV,
  ],
  [
    /^PK(\x03\x04|\x05\x06)/,
    'a zip archive, or a spreadsheet workbook such as Excel saves (.xlsx)',
    `${SAVE_AS_CSV} Unpack an archive first.`,
  ],
  [/^\xd0\xcf\x11\xe0/, 'an Excel workbook (.xls) or another Office file', SAVE_AS_CSV],
  [/^%PDF-/, 'a PDF document', 'Ask for the data as CSV.'],
  [
    /^PGCOPY\n\xff/,
    "in PostgreSQL's binary COPY format",
    "If its columns have exactly the right types, set format to 'binary'.",
  ],
  [/^PGDMP[\0-\x08]/, 'a pg_dump archive', 'Use pg_restore.'],
  [/^PAR1\x15/, 'a Parquet file', 'Export it as CSV.'],
  [/^SQLite format 3\0/, 'an SQLite database', 'Export the table as CSV.'],
  [
    /^(\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|\0.{3}ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])|II\*\0|MM\0\*|BM.{4}\0{4})/s,
    'an image',
    'Ask for the data as CSV.',
  ],
  [/^(\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY&SY|7z\xbc\xaf)/, 'a compressed archive', UNPACK],
  [/^.{257}ustar[\0 ]/s, 'a tar archive', UNPACK],
  [
    /^(\xef\xbb\xbf)?\s*<(!doctype html|html[\s>]|\?xml )/i,
    'a web page or an XML document',
    'If it was downloaded, the download may have failed.',
  ],
];

export async function refuseContainers(input: Lookahead, wanted: 'CSV' | 'NDJSON'): Promise<void> {
  const start = String.fromCharCode(...(await input.peek(512)).bytes);
  const [, what, hint] = SIGNATURES.find(([pattern]) => pattern.test(start)) ?? [];
  if (what) throw new CopyError(`the file is ${what}, not ${wanted}`, { code: `NOT_${wanted}`, hint });
}

export async function refuseOtherFormats(input: Lookahead, given: FileDialect): Promise<void> {
  await refuseContainers(input, 'CSV');
  const sort = given.delimiter === undefined && (await sortOfJson(input, false));
  if (sort) throw wrongJson(sort, 'CSV');
}
