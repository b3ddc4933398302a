// What a person has changed in a file's rows. It is a step between the file's reader and the writer of typed rows, so
// every cell that they left alone is read as it was the first time.
import type { FileDialect } from '../formats/file-dialect.js';
import type { BadRecord, Entries, Entry, Row } from '../formats/typed-rows/entries.js';
import { type BadRows, splitRecord } from './bad-rows.js';
import { type Cells, recordOf, UNREADABLE } from './marked-file.js';
import type { Reading } from './reading.js';

interface Edit {
  /** The whole row, as the person has it. */
  cells: Cells;
  /** Which of them they have changed. */
  changed: ReadonlySet<number>;
}

export interface Corrections {
  /** By the line in the file. */
  lines: ReadonlyMap<number, Edit | 'dropped'>;
  /** Once the other rows are stored: the lines that are still to be sent. */
  only?: ReadonlySet<number> | undefined;
  /** The matches of unknown values. */
  values?: FileDialect['values'];
}

export const NO_CORRECTIONS: Corrections = { lines: new Map() };

/**
 * Adds the corrections of one round (an import or a check) to those of earlier rounds. With `alone`, only the bad rows
 * will be sent.
 */
export function withRound(earlier: Corrections, badRows: BadRows, alone: boolean): Corrections {
  const lines = new Map(earlier.lines);
  for (const { line, text, edited, dropped } of badRows.rows) {
    if (dropped) lines.set(line, 'dropped');
    if (dropped || !edited) continue;
    const before = lines.get(line);
    const shown = badRows.cellsOf({ text });
    const changed = new Set(typeof before === 'object' ? before.changed : []);
    for (let at = 0; at < Math.max(shown.length, edited.length); at++)
      if ((edited[at] ?? null) !== (shown[at] ?? null)) changed.add(at);
    lines.set(line, { cells: edited, changed });
  }
  const only = alone ? new Set(badRows.rows.map(({ line }) => line)) : earlier.only;
  return { lines, only, values: badRows.values };
}

/** A record's cells, as far as it can be cut. */
export function cellsIn(entry: Row | BadRecord, { importDialect }: Reading): (string | null)[] {
  return entry.type === 'row' ? [...entry.cells] : [...splitRecord(entry.text, importDialect)];
}

function edited(entry: Row | BadRecord, edit: Edit, reading: Reading): Row | BadRecord {
  const { lead, importDialect } = reading;
  const before = cellsIn(entry, reading);
  const own = Array.from({ length: lead }, (_, at) => (before.length > lead ? (before[at] ?? null) : null));
  const text = recordOf([...own, ...edit.cells], importDialect);
  // The row stays bad. Otherwise it would load, with U+FFFD in place of the unreadable bytes.
  if (entry.type === 'bad' && /^22(021|P05)$/.test(entry.code) && text.includes(UNREADABLE)) return { ...entry, text };
  const isKept = (at: number) => !edit.changed.has(at - lead) && at < lead + edit.cells.length;
  const typed = (cell: string | null) => (cell === importDialect.null ? null : cell);
  const cells = [...own, ...edit.cells].map((cell, at) =>
    isKept(at) && (entry.type === 'row' || entry.exact) ? (before[at] ?? null) : typed(cell),
  );
  const errorCells = entry.type === 'row' ? entry.errorCells.filter(isKept) : [];
  return { type: 'row', line: entry.line, cells, exact: entry.exact?.filter(isKept) ?? [], errorCells, text };
}

export async function* corrected(entries: Entries, { lines }: Corrections, reading: Reading): AsyncGenerator<Entry[]> {
  for await (const run of entries) {
    yield run.flatMap((entry): Entry | Entry[] => {
      if (entry.type !== 'row' && entry.type !== 'bad') return entry;
      const change = lines.get(entry.line);
      if (!change) return entry;
      return change === 'dropped' ? [] : edited(entry, change, reading);
    });
  }
}
