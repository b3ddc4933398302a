// A gzip file is any number of members, as `cat a.gz b.gz` makes it, and tape tools pad them with zeros.
// The standard DecompressionStream reads only one, so pako does the work in every runtime.
import { CopyError } from '../base/error.js';
import type { Chunks } from './chunks.js';
import type { ZStream } from './inflate.js';
import { CHUNK_BYTES } from './source.js';

export const GZIP_SIGNATURE = [0x1f, 0x8b];

/** As zlib spells "the largest window, inside gzip's framing". */
const GZIP_WINDOW_BITS = 15 + 16;

/** Hears how much has gone in and come out so far, and throws to stop the unpacking. */
export type ExpansionCheck = (packed: number, unpacked: number) => void;

const damaged = (reason: string) =>
  new CopyError(`the gzip data is damaged or cut short: ${reason}`, { code: 'BAD_GZIP' });

async function openStream() {
  const zlib = await import('./inflate.js');
  const stream = new zlib.ZStream();
  zlib.zlibInflateInit2(stream, GZIP_WINDOW_BITS);
  stream.output = new Uint8Array(CHUNK_BYTES);
  return { zlib, stream };
}

function skipPadding(stream: ZStream): void {
  for (; stream.avail_in > 0 && stream.input[stream.next_in] === 0; stream.avail_in--) stream.next_in++;
}

/** Unpacks no more than one chunk for each read, however far the data expands. */
export class Gunzip implements Chunks {
  readonly #input: Chunks;
  readonly #check: ExpansionCheck | undefined;
  #opened: ReturnType<typeof openStream> | undefined;
  #betweenMembers = false;
  /** The last call filled the output, and may have more to give before it needs input. */
  #full = false;
  #packed = 0;
  #unpacked = 0;

  constructor(input: Chunks, check?: ExpansionCheck) {
    this.#input = input;
    this.#check = check;
  }

  async read(): Promise<Uint8Array | null> {
    this.#opened ??= openStream();
    const { zlib, stream } = await this.#opened;
    [stream.next_out, stream.avail_out] = [0, CHUNK_BYTES];
    // What has come out goes on at once, rather than wait for more input.
    while (stream.avail_out > 0 && (stream.next_out === 0 || stream.avail_in > 0)) {
      if (stream.avail_in === 0 && !this.#full && !(await this.#feed(stream))) return null;
      if (this.#betweenMembers) skipPadding(stream);
      if (this.#betweenMembers && stream.avail_in === 0) continue;

      const status = zlib.zlibInflate(stream, zlib.Z_NO_FLUSH);
      this.#betweenMembers = status === zlib.Z_STREAM_END;
      this.#full = stream.avail_out === 0 && !this.#betweenMembers;
      if (this.#betweenMembers) zlib.zlibInflateReset(stream);
      else if (status !== zlib.Z_OK && status !== zlib.Z_BUF_ERROR) throw damaged(stream.msg);
    }
    this.#unpacked += stream.next_out;
    this.#check?.(this.#packed - stream.avail_in, this.#unpacked);
    return stream.output.subarray(0, stream.next_out);
  }

  /** False at the end. */
  async #feed(stream: ZStream): Promise<boolean> {
    const chunk = await this.#input.read();
    if (!chunk && !this.#betweenMembers) throw damaged('it ends too soon');
    if (!chunk) return false;
    [stream.input, stream.next_in, stream.avail_in] = [chunk, 0, chunk.length];
    this.#packed += chunk.length;
    return true;
  }
}
