// Reads a file's rows in the browser, to apply corrections, to download the bad rows, or to import such a download.
import type { Entries, Entry } from '../formats/typed-rows/entries.js';
import { writeTypedRows } from '../formats/typed-rows/writer.js';
import type { BinarySource } from '../input/source.js';
import { readForTable } from '../upload/sender-reading.js';
import { type Corrections, corrected } from './corrections.js';
import { type Reading, withLead } from './reading.js';
import { asDownload } from './returned-rows.js';
import type { Review } from './review.js';

/** `source` has the bytes of the review's file. */
export function entriesOf(
  source: BinarySource,
  review: Review,
  corrections: Corrections,
  signal: AbortSignal,
): Entries {
  const reading = review.reading as Reading;
  const options = {
    dialect: reading.importDialect,
    columns: withLead(reading.lead, reading.targets),
    lines: corrections.only,
  };
  const entries = corrected(readForTable(source, review.context.destination, options, signal), corrections, reading);
  return reading.mark ? asDownload(entries, reading) : entries;
}

/**
 * Collects the selected rows, and puts the styles of the whole file before them. The file's warnings are dropped, since
 * they may be about other rows.
 */
async function gathered(entries: Entries): Promise<Entry[]> {
  const rows: Entry[] = [];
  const opening: Entry[] = [];
  for await (const run of entries) {
    for (const entry of run) {
      if (entry.type === 'start') opening[0] = entry;
      else if (entry.type === 'styles') opening[1] = entry;
      else if (entry.type !== 'end') rows.push(entry);
    }
  }
  return [...opening, ...rows, { type: 'end', warnings: [] }];
}

/**
 * If only some rows are sent, they are collected first, so that the destination does not wait while a long file is
 * searched.
 */
export async function typedRowsOf(
  ...[source, review, corrections, signal]: Parameters<typeof entriesOf>
): Promise<BinarySource> {
  const entries = entriesOf(source, review, corrections, signal);
  return writeTypedRows(corrections.only ? [await gathered(entries)] : entries);
}
