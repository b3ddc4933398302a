// `#zlib` on pako, for browsers and Workers. Nothing runs ahead of the reader.
import { NO_BYTES } from '../base/bytes.js';
import { CHUNK_BYTES } from './source.js';
import { badGzip, type InflateMembers, type LoadGunzipSync, withoutPadding } from './zlib.js';

/** As zlib spells "the largest window, inside gzip's framing". */
const GZIP_WINDOW_BITS = 15 + 16;

type Pako = typeof import('./pako.js');

class Inflater {
  input: Uint8Array = NO_BYTES;
  readonly #pako: Pako;
  readonly #stream: InstanceType<Pako['ZStream']>;
  #betweenMembers = false;

  constructor(pako: Pako) {
    this.#pako = pako;
    this.#stream = new pako.ZStream();
    pako.zlibInflateInit2(this.#stream, GZIP_WINDOW_BITS);
  }

  /** Returns the part of `output` that it filled. If that is not all of it, the input is used up. */
  fill(output: Uint8Array<ArrayBuffer>): Uint8Array {
    const pako = this.#pako;
    const stream = this.#stream;
    stream.output = output;
    stream.next_out = 0;
    stream.avail_out = output.length;
    do {
      if (this.#betweenMembers) this.input = withoutPadding(this.input);
      if (this.#betweenMembers && this.input.length === 0) break;
      stream.input = this.input;
      stream.next_in = 0;
      stream.avail_in = this.input.length;
      const status = pako.zlibInflate(stream, pako.Z_NO_FLUSH);
      this.input = this.input.subarray(stream.next_in);
      this.#betweenMembers = status === pako.Z_STREAM_END;
      if (this.#betweenMembers) pako.zlibInflateReset(stream);
      else if (status !== pako.Z_OK && status !== pako.Z_BUF_ERROR) throw badGzip(stream.msg);
    } while (stream.avail_out > 0 && this.input.length > 0);
    return output.subarray(0, stream.next_out);
  }

  end(): void {
    if (!this.#betweenMembers) throw badGzip('unexpected end of file');
  }
}

export const inflateMembers: InflateMembers = async function* (input) {
  const inflater = new Inflater(await import('./pako.js'));
  const output = new Uint8Array(CHUNK_BYTES);
  for (let chunk = await input.read(); chunk; chunk = await input.read()) {
    inflater.input = chunk;
    for (let full = true; full; ) {
      const bytes = inflater.fill(output);
      full = bytes.length === output.length;
      if (bytes.length > 0) yield bytes;
    }
  }
  inflater.end();
};

function gunzipWith(pako: Pako, compressed: Uint8Array, length: number): Uint8Array {
  const inflater = new Inflater(pako);
  inflater.input = compressed;
  const bytes = inflater.fill(new Uint8Array(length + 1));
  if (bytes.length > length) throw new RangeError(`it holds more than ${length} bytes`);
  inflater.end();
  return bytes;
}

export const loadGunzipSync: LoadGunzipSync = async () => gunzipWith.bind(undefined, await import('./pako.js'));
