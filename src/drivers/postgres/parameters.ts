import { concatBytes, decodeText, viewOf } from '../../base/bytes.js';
import { CopyError } from '../../base/error.js';
import { convert } from '../../codec/convert.js';
import { binaryHeader, binaryTrailer } from '../../formats/copy/output.js';
import { builtInType } from '../../schema/types.js';

const MAX_PARAMETER_BYTES = 2 ** 30 - 1;

/** Postgres.js sends every parameter as text. So the core prints the value, as the only field of a binary COPY. */
export async function binaryToText(value: Uint8Array, typeOid: number): Promise<string> {
  const type = builtInType(typeOid, -1);
  if (!type) throw new CopyError(`Postgres.js cannot send a binary value of type ${typeOid}`, { code: '0A000' });
  const rowStart = Uint8Array.of(0, 1, 0, 0, 0, 0);
  viewOf(rowStart).setInt32(2, value.length);
  const csv = convert([binaryHeader(), rowStart, value, binaryTrailer()], {
    from: { format: 'binary' },
    to: { format: 'csv', forceQuote: '*' },
    types: [type.array ? `${type.kind}[]` : type.kind],
    maxRowBytes: MAX_PARAMETER_BYTES,
  });
  const parts: Uint8Array[] = [];
  for await (const part of csv) parts.push(part);
  return decodeText(concatBytes(parts)).slice(1, -2).replaceAll('""', '"');
}
