// Checks the rows of a download of bad rows that a person has dropped again.
import { unescapeFormula } from '../formats/formulas.js';
import type { BadRecord, Entries, Entry, Row } from '../formats/typed-rows/entries.js';
import { OWN_COLUMNS, UNREADABLE } from './marked-file.js';
import type { Reading } from './reading.js';

const SHEET_ERROR = /^#(N\/A|[A-Z/0]+[!?])$/;

/** In a download, what made a row bad may look like plain text. It stays bad until the person has corrected it. */
function stillBad(row: Row, { names, targets, mark, importDialect }: Reading): Row | BadRecord {
  const { line, text } = row;
  const isStored = (at: number) => !!targets[at - OWN_COLUMNS];
  const cell = row.cells.findIndex((one, at) => isStored(at) && one?.includes(UNREADABLE));
  const { exact } = row;
  if (cell >= 0)
    return { type: 'bad', line, code: '22021', reason: 'a character could not be read', cell, text, exact };
  const surplus = row.cells.findLastIndex((one, at) => one && names[at - OWN_COLUMNS] === '' && !isStored(at));
  if (surplus >= 0) {
    const reason = `the row has ${surplus + 1 - OWN_COLUMNS} fields, and should have ${names.findLastIndex(Boolean) + 1}`;
    return { type: 'bad', line, code: '22P04', reason, text, exact };
  }
  const errors = row.cells.flatMap((one, at) => (SHEET_ERROR.test(one ?? '') ? at : []));
  // The destination takes the apostrophes off only where it is told to.
  const cells = mark?.version === 1 && !importDialect.formulasEscaped ? row.cells.map(unescapeFormula) : row.cells;
  return { ...row, cells, errorCells: [...row.errorCells, ...errors] };
}

/** For a file that has the mark. */
export async function* asDownload(entries: Entries, reading: Reading): AsyncGenerator<Entry[]> {
  for await (const run of entries) yield run.map((entry) => (entry.type === 'row' ? stillBad(entry, reading) : entry));
}
