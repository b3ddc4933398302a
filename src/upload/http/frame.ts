import { concatBytes, viewOf } from '../../base/bytes.js';
import { FRAME_HEADER_BYTES } from '../protocol.js';

/** Prefixes the content with its length. `flag` is added to that length. */
export function frame(content: Uint8Array, flag = 0): Uint8Array {
  const framed = concatBytes([new Uint8Array(FRAME_HEADER_BYTES), content]);
  viewOf(framed).setUint32(0, content.length + flag);
  return framed;
}
