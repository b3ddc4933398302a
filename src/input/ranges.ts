// Gives random access to an input. Zip, Parquet and Arrow's file form have their index at the end, so they cannot be
// read in one pass.

import type { Chunks } from './chunks.js';
import { MIB, overLimit } from './file-errors.js';
import type { Input } from './input.js';
import type { Ranges } from './source.js';

const MAX_BUFFERED_BYTES = 256 * MIB;
const BLOCK_BYTES = MIB;

/** Keeps a stream in memory, in blocks, so that it is never held twice. */
async function bufferInMemory(input: Chunks, what: string): Promise<Ranges> {
  const blocks: Uint8Array[] = [];
  let size = 0;
  for (let chunk = await input.read(); chunk; chunk = await input.read()) {
    if (size + chunk.length > MAX_BUFFERED_BYTES) {
      throw overLimit(
        `${what} that comes as a stream is held in memory, and this one is over the limit of ${MAX_BUFFERED_BYTES / MIB} MiB`,
        'Pass the file itself, not packed, as a Blob, which is read by ranges. In Node, that is await fs.openAsBlob(path).',
      );
    }
    for (let rest = chunk; rest.length; ) {
      if (size % BLOCK_BYTES === 0) blocks.push(new Uint8Array(BLOCK_BYTES));
      const part = rest.subarray(0, BLOCK_BYTES - (size % BLOCK_BYTES));
      blocks.at(-1)?.set(part, size % BLOCK_BYTES);
      size += part.length;
      rest = rest.subarray(part.length);
    }
  }
  async function slice(from: number, to: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(Math.max(0, Math.min(to, size) - from));
    for (let done = 0; done < bytes.length; ) {
      const block = Math.floor((from + done) / BLOCK_BYTES);
      const start = (from + done) % BLOCK_BYTES;
      const part = (blocks[block] as Uint8Array).subarray(start, start + bytes.length - done);
      bytes.set(part, done);
      done += part.length;
    }
    return bytes;
  }
  return { size, slice };
}

/**
 * For each range that is read, reads as many bytes of `input` too. So the meter shows progress, and the checksum is not
 * all left to the end.
 */
function withMeteredReads({ size, slice }: Ranges, input: Chunks): Ranges {
  let bytesBehind = 0;
  let catchingUp = Promise.resolve();
  async function catchUp(bytes: number): Promise<void> {
    for (bytesBehind += bytes; bytesBehind > 0; ) bytesBehind -= (await input.read())?.length ?? Infinity;
  }
  return {
    size,
    async slice(from, to) {
      const bytes = await slice(from, to);
      // Two parts of a workbook may be read at once.
      catchingUp = catchingUp.then(() => catchUp(bytes.length));
      await catchingUp;
      return bytes;
    },
  };
}

/** For an input of which nothing has been read. `what` is such as "a workbook". */
export async function rangesOf(input: Input, what: string): Promise<Ranges> {
  const { setup } = input;
  setup.ranges ??= await bufferInMemory(input, what);
  return setup.metered ? withMeteredReads(setup.ranges, input) : setup.ranges;
}
