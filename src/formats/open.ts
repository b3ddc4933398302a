// The one place that opens a file. importFile, convert, inspect and the widget all come here, so a
// preview cannot disagree with its import.
import type { Budget } from '../input/budget.js';
import type { Input } from '../input/input.js';
import { copyFormat } from './copy/reader.js';
import { openCsv } from './csv/reader.js';
import { type FileDialect, followsCopyRules } from './file-dialect.js';
import type { Format, Hints, OpenFile } from './format.js';
import { ndjsonFormat } from './json/reader.js';
import { mayBeDocument } from './json/recognise.js';
import { withCellsReplaced } from './replace-cells.js';
import { ARROW_START } from './signatures.js';
import { isBad } from './table.js';

// A caller that loads this module on first use needs both.
export { decompressInput } from '../input/decompress.js';

const beginsAs = async (input: Input, signature: RegExp) =>
  signature.test(String.fromCharCode(...(await input.peek(8)).bytes));

/** Whether the format is to be detected. If the caller gives a format or COPY's rules, the first bytes do not count. */
const detectsFormat = ({ format, rules }: FileDialect) => format === undefined && rules !== 'copy';

/** The first that recognises a file reads it. CSV takes whatever is left. The rarer formats load on first use. */
const FORMATS: readonly Format[] = [
  {
    // Typed rows stand in for a file of another format, and `given` describes that file, so it is not checked here. The
    // first byte is peeked alone, so that a short row under COPY's rules does not wait for the next.
    recognises: async (input) => (await input.peek(1)).bytes[0] === 0 && beginsAs(input, /^\0PGROWS/),
    open: async (input, hints) => (await import('./typed-rows/reader.js')).openTypedRows(input, hints),
  },
  {
    // A workbook is a zip archive too. Any other holds a file, which may be of any format.
    recognises: (input, given) =>
      given.format === 'xlsx' ||
      ((!followsCopyRules(given) || !!given.entry) && beginsAs(input, /^PK(\x03\x04|\x05\x06\0)/)),
    open: async (input, hints) => (await import('./archive.js')).openArchive(input, hints, openFormat),
  },
  {
    recognises: async (input, given) =>
      given.format === 'parquet' || (detectsFormat(given) && beginsAs(input, /^PAR[1E]\x15|^PARE[^\t\n\r -~]/)),
    open: async (input, hints) => (await import('./parquet/reader.js')).openParquet(input, hints),
  },
  {
    recognises: async (input, given) =>
      given.format === 'arrow' || (detectsFormat(given) && beginsAs(input, ARROW_START)),
    open: async (input, hints) => (await import('./arrow/reader.js')).openArrow(input, hints),
  },
  {
    recognises: mayBeDocument,
    open: async (input, hints) => (await import('./json/array-reader.js')).openDocument(input, hints),
  },
  ndjsonFormat,
  copyFormat,
];

async function openFormat(input: Input, hints: Hints): Promise<OpenFile> {
  for (const format of FORMATS) if (await format.recognises(input, hints.given)) return format.open(input, hints);
  return openCsv(input, hints);
}

/** Counts the file's rows against its budget. Every format passes through here, so none can forget to. */
function counted(file: OpenFile, budget: Budget): OpenFile {
  const read = file.next.bind(file);
  file.next = async () => {
    const next = await read();
    if (next) await (isBad(next) ? budget.step(next.text.length) : budget.rows(next.batch));
    return next;
  };
  return file;
}

export async function openTable(input: Input, given: Hints): Promise<OpenFile> {
  const hints = { ...given, budget: input.budget };
  return withCellsReplaced(counted(await openFormat(input, hints), input.budget), hints);
}
