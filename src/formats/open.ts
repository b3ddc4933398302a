// The one place that opens a file. importFile, convert, inspect and the widget all come here, so a
// preview cannot disagree with its import.
import type { Lookahead } from '../input/lookahead.js';
import { copyFormat } from './copy/reader.js';
import { openCsv } from './csv/reader.js';
import type { Format, Hints, OpenFile } from './format.js';
import { ndjsonFormat } from './json/reader.js';
import { withCellsReplaced } from './replaced.js';

/** The first that recognises a file reads it. CSV takes whatever is left. */
const FORMATS: readonly Format[] = [ndjsonFormat, copyFormat];

async function openFormat(input: Lookahead, hints: Hints): Promise<OpenFile> {
  for (const format of FORMATS) if (await format.recognises(input, hints.given)) return format.open(input, hints);
  return openCsv(input, hints);
}

export async function openTable(input: Lookahead, hints: Hints): Promise<OpenFile> {
  return withCellsReplaced(await openFormat(input, hints), hints);
}
