// Reads the types of durations and timestamps from the Arrow schema in a Parquet footer. Parquet has no type for a
// duration, so Arrow, pandas and Polars store a bare count, and keep its unit in that schema.
import type { FileMetaData } from 'hyparquet';
import { viewOf } from '../../base/bytes.js';
import { CopyError } from '../../base/error.js';
import type { ValueType } from '../columnar/nodes.js';
import { damagedParquet, metadataAt } from './footer.js';

/** By a column's place in a row group: its type, if it is a duration or a timestamp. */
export async function arrowTimeTypes(footer: FileMetaData): Promise<(ValueType | undefined)[]> {
  const { schema } = footer;
  const encoded = metadataAt(footer, 'ARROW:schema');
  if (!encoded || !schema.some(({ type }) => type === 'INT64' || type === 'INT96' || type === 'FIXED_LEN_BYTE_ARRAY'))
    return [];
  const { leafTypes } = await import('../arrow/schema.js');
  try {
    const bytes = Uint8Array.from(atob(encoded), (byte) => byte.charCodeAt(0));
    // The message comes after its length, and since Arrow 0.15 after a marker too.
    const types = leafTypes(bytes.subarray(viewOf(bytes).getInt32(0, true) === -1 ? 8 : 4));
    // A program that changed the columns may have kept the old schema, which Arrow then ignores too.
    if (types.length !== schema.filter((element) => !element.num_children).length) return [];
    return types.map((type) => (/^(interval|timestamp)/.test(type.kind) ? type : undefined));
  } catch (cause) {
    if (cause instanceof CopyError && cause.code === 'UNSUPPORTED_FILE') throw cause;
    throw damagedParquet('its Arrow schema cannot be read', undefined, cause);
  }
}
