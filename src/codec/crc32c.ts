import { isBytes } from '../base/bytes.js';
import { invalidOption } from '../base/error.js';
import { checksum } from '../core/stateless.js';

/** The CRC32C of `bytes`, unsigned. To checksum in parts, pass each result on as `previous`. */
export function crc32c(bytes: Uint8Array, previous = 0): number {
  if (!isBytes(bytes)) throw invalidOption('crc32c takes a Uint8Array');
  if (!Number.isInteger(previous)) throw invalidOption('the second argument of crc32c must be an earlier result');
  return checksum(bytes, previous);
}
