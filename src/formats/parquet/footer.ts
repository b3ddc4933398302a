// Reads a Parquet file's footer, which has its schema and the positions of its row groups.
import type { FileMetaData } from 'hyparquet';
import { parquetMetadata } from 'hyparquet/src/metadata.js';
import { deserializeTCompactProtocol } from 'hyparquet/src/thrift.js';
import { decodeText, viewOf } from '../../base/bytes.js';
import { type CopyError, messageOf } from '../../base/error.js';
import type { Budget } from '../../input/budget.js';
import { damaged, MIB, overLimit, unsupported } from '../../input/file-errors.js';
import type { Ranges } from '../../input/source.js';
import { isCount } from '../columnar/nodes.js';
import { measureStruct } from './thrift.js';

/** About how much memory the parsed footer takes for each of its bytes. */
const PARSED_BYTES_PER_BYTE = 64;
const MAX_FOOTER_BYTES = 32 * MIB;

export const damagedParquet = (reason: string, line?: number, cause?: unknown): CopyError =>
  damaged('the Parquet file', reason, line, cause);

export const encrypted = (): CopyError => unsupported('the Parquet file is encrypted', 'Ask for a copy that is not.');

export const metadataAt = ({ key_value_metadata: entries }: FileMetaData, name: string): string | undefined => {
  const entry = entries?.find(({ key }) => key === name);
  return entry && (entry.value ?? '');
};

/** With `has_nulls='infer'`, fastparquet writes whether a column is optional as a boolean, which hyparquet drops. */
function fixRepetitions({ schema }: FileMetaData, footer: Uint8Array): void {
  if (schema.slice(1).every((element) => element.repetition_type)) return;
  const elements: { field_3?: unknown }[] = deserializeTCompactProtocol({ view: viewOf(footer), offset: 0 }).field_2;
  for (const [at, element] of schema.entries())
    element.repetition_type ??= elements[at]?.field_3 ? 'OPTIONAL' : 'REQUIRED';
}

function parse(footer: Uint8Array): FileMetaData {
  try {
    if (typeof measureStruct(footer.subarray(0, -8)) !== 'number') throw new Error('it is not Thrift');
    const metadata = parquetMetadata(footer, { geoparquet: false });
    fixRepetitions(metadata, footer);
    return metadata;
  } catch (cause) {
    throw damagedParquet(`its footer cannot be read (${messageOf(cause)})`, undefined, cause);
  }
}

export async function readFooter(file: Ranges, budget: Budget): Promise<FileMetaData> {
  const tail = await file.slice(Math.max(0, file.size - 8), file.size);
  const magic = decodeText(tail.subarray(4));
  if (magic === 'PARE') throw encrypted();
  if (magic !== 'PAR1' || file.size < 12) throw damagedParquet('it does not end with its footer');
  const length = viewOf(tail).getUint32(0, true);
  if (length > file.size - 12) throw damagedParquet('its footer is said to be longer than the file');
  if (length > MAX_FOOTER_BYTES)
    throw overLimit(`the Parquet file's footer is over the limit of ${MAX_FOOTER_BYTES / MIB} MiB`);
  await budget.decompressed(PARSED_BYTES_PER_BYTE * length);
  const footer = parse(new Uint8Array(await file.slice(file.size - 8 - length, file.size)));

  let rows = 0;
  for (const group of footer.row_groups) {
    if (!isCount(Number(group.num_rows))) throw damagedParquet('a row group has no count of its rows');
    rows += Number(group.num_rows);
  }
  // Some writers leave the total at 0.
  if (rows < Number(footer.num_rows)) throw damagedParquet('its row groups have fewer rows than it states');
  return footer;
}
