// `result.returned`: the text that the server gave for `returning`, as the values that an export would give.
import { CellSource } from '../../core/cells.js';
import { RowMaker } from '../../formats/rows/row-maker.js';
import type { Value } from '../../formats/rows/rows.js';
import { serverTraits } from '../catalog/session-settings.js';
import { findColumn } from '../catalog/table.js';
import { printedByServer } from '../export/export-rows.js';
import type { LoadContext } from './context.js';

// The core's memory never shrinks, so the values pass through it a few at a time.
const BATCH_CHARACTERS = 256 * 1024;

/** `texts` has a hole for each row that was not stored. */
export function returnedValues(
  { owner, table, settings, options }: LoadContext,
  texts: readonly ((string | null)[] | undefined)[],
  count: number,
): (Value[] | null)[] {
  const columns = (options.returning ?? []).map((name) => {
    const { type } = findColumn(table.columns, name);
    return { name, type, arrival: printedByServer(type) };
  });
  const maker = new RowMaker(owner, { columns, binary: false, server: serverTraits(settings) });
  const source = new CellSource(owner);
  const returned: (Value[] | null)[] = Array(count).fill(null);
  for (let next = 0; next < count; ) {
    const [places, cells]: [number[], (string | null)[]] = [[], []];
    for (let size = 0; next < count && size < BATCH_CHARACTERS; next++) {
      if (texts[next]) places.push(next);
      for (const text of texts[next] ?? []) {
        cells.push(text);
        size += 1 + (text?.length ?? 0);
      }
    }
    if (places.length === 0) continue;
    const lengths = Int32Array.from(cells, (text) => text?.length ?? -1);
    const rows = [...maker.rows(source.load(cells.join(''), lengths, places.length, 1))].flat() as Value[][];
    for (const [at, place] of places.entries()) returned[place] = rows[at] as Value[];
  }
  return returned;
}
