// The wire on which a set of columns starts out.
import { invalidOption } from '../../base/error.js';
import type { Batch } from '../../core/batch.js';
import { isTextKind, noBinaryForm } from '../../schema/types.js';
import { readingDiffersBy } from '../catalog/session-settings.js';
import { mustNotSplit, type TableColumn } from '../catalog/table.js';
import type { Wire } from '../options.js';
import type { LoadContext } from './feed.js';
import { isAlwaysNull, type Layout } from './layout.js';

// Of text columns alone, binary spares the server only its search for the field's end.
const LONG_FIELD_BYTES = 32;

function hasLongFields(batch: Batch | undefined): boolean {
  if (!batch || batch.rows < 2) return false;
  const rows = batch.rows - 1;
  return batch.offset(rows) - batch.offset(0) >= LONG_FIELD_BYTES * batch.width * rows;
}

/** Its values are binary already, and the core passes them on without reading them. */
function checkBinaryFile({ options }: LoadContext, columns: readonly TableColumn[], inserts: boolean): void {
  if (options.wire === 'text') throw invalidOption('a binary file can travel only as binary');
  // An INSERT takes each column as an array of a known type, and arrays do not nest.
  const obstacle = inserts && columns.find(({ type }) => !type.known || type.array);
  if (obstacle) throw noBinaryForm(obstacle.name, obstacle.type.name, 'Load it from text or CSV.');
}

/** Throws if the columns cannot travel as the caller asked. `batch` is a sample of the rows. */
export function chooseWire(context: LoadContext, layout: Layout, inserts: boolean, batch: Batch | undefined): Wire {
  const { options, settings, table } = context;
  const columns = layout.columns.filter((filled) => !isAlwaysNull(filled)).map(({ column }) => column);
  if (layout.binary) {
    if (!layout.columns.some(({ holds }) => holds)) checkBinaryFile(context, columns, inserts);
    return 'binary';
  }
  if (options.wire === 'text' || layout.defaultMarker) return 'text';

  const obstacle = columns.find(({ type }) => !type.known || readingDiffersBy(type, settings));
  if (options.wire === 'binary') {
    if (!obstacle) return 'binary';
    const setting = obstacle.type.known && readingDiffersBy(obstacle.type, settings);
    const reason = setting ? `Under this session's ${setting}, only the server can read it. ` : '';
    throw noBinaryForm(obstacle.name, obstacle.type.name, `${reason}Use wire: 'auto'.`);
  }

  if (obstacle || mustNotSplit(table)) return 'text';
  const gains = hasLongFields(batch) || columns.some(({ type }) => type.array || !isTextKind(type));
  return gains ? 'binary' : 'text';
}
