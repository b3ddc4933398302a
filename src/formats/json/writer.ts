// Writes NDJSON, or one JSON array with an object on each line.
import { encodeText } from '../../base/bytes.js';
import { CopyError, quoted } from '../../base/error.js';
import type { Bytes } from '../../core/slice.js';
import { findRepeated } from '../../schema/columns.js';
import { TextRows } from '../text-rows.js';
import type { WrittenColumn } from '../written-columns.js';

/** The array's bracket comes with its first row, so that a refused export has no first bytes. */
const objectWriter = (target: 'ndjson' | 'json elements') =>
  async function* (columns: readonly WrittenColumn[], rows: AsyncIterable<Bytes>): AsyncGenerator<Uint8Array, void> {
    const column = findRepeated(columns.map(({ name }) => name));
    if (column !== undefined) {
      const message = `two columns are named ${quoted(column)}, and an object would keep only one`;
      throw new CopyError(message, { code: '42701', column, hint: 'Give each column a name of its own.' });
    }
    const labels = columns.map(({ name }, index) => `${index > 0 ? ',' : ''}${JSON.stringify(name)}:`);
    const objects = new TextRows(target, columns, labels, rows);
    let next = await objects.next();
    const closing = next ? '\n]\n' : '[]\n';
    for (; next; next = await objects.next()) yield next.bytes;
    if (target === 'json elements') yield encodeText(closing);
  };

export const writeNdjson = objectWriter('ndjson');

export const writeJson = objectWriter('json elements');
