// Decompresses gzip. A file may have several members, as `cat a.gz b.gz` makes, and tape tools pad them with zeros.
// The standard DecompressionStream reads only one member, so `#zlib` is the runtime's node:zlib, or else pako.
import { inflateMembers } from '#zlib';
import type { Budget } from './budget.js';
import type { Chunks } from './chunks.js';

export const GZIP_SIGNATURE = [0x1f, 0x8b];

/** For the budget: a new inflater takes as long as this many bytes. */
const RESTART_BYTES = 64 * 1024;

/** Decompresses only a bounded amount ahead of the reads, however far the data expands. Close it when the reading stops. */
export function gunzipChunks(input: Chunks, budget?: Budget): Chunks & { close(): void } {
  const stop = new AbortController();
  const parts = inflateMembers(input, stop.signal);
  return {
    async read() {
      for (;;) {
        const { done, value } = await parts.next();
        if (done) return null;
        await (value.length ? budget?.decompressed(value.length) : budget?.step(RESTART_BYTES));
        if (value.length) return value;
      }
    },
    close: () => stop.abort(),
  };
}
