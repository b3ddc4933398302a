import { startsWithBytes } from '../base/bytes.js';
import type { Chunks } from './chunks.js';
import type { ExpansionCheck } from './gzip.js';
import { Gunzip, GZIP_SIGNATURE } from './gzip.js';
import { Lookahead } from './lookahead.js';

export interface Unpacked {
  input: Lookahead;
  close(): void;
}

/** Gzip is unpacked under any rules: its second byte can begin no UTF-8 character. */
export async function unpack(source: Chunks, check?: ExpansionCheck): Promise<Unpacked> {
  const packed = new Lookahead(source);
  const isGzip = startsWithBytes((await packed.peek(2)).bytes, GZIP_SIGNATURE);
  return { input: isGzip ? new Lookahead(new Gunzip(packed, check)) : packed, close() {} };
}
