// Decompresses a zstd stream. fzstd decodes the blocks, but it would allocate any window that a header asks for,
// decompress all that it is given at once, and skip the checksum. So the frames are parsed here, and fzstd gets one
// block at a time, of at most 128 KiB when decompressed.
import { Decompress } from 'fzstd';
import { concatBytes, viewOf } from '../base/bytes.js';
import { messageOf } from '../base/error.js';
import { FormatsModule } from '../core/formats-module.js';
import type { Budget } from './budget.js';
import type { Chunks } from './chunks.js';
import { damaged, MIB, overLimit, unsupported } from './file-errors.js';

const FRAME_MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a5;
const MAX_BLOCK_BYTES = 128 * 1024;
/** As the zstd program has it. */
const MAX_WINDOW_BYTES = 128 * MIB;

const broken = (reason: string, cause?: unknown) => damaged('the zstd data', reason, undefined, cause);

const littleEndian = (bytes: Uint8Array) => bytes.reduceRight((sum, byte) => sum * 256 + byte, 0);

interface Frame {
  header: Uint8Array;
  size: number | undefined;
  hasChecksum: boolean;
}

class ExactReader {
  readonly #input: Chunks;
  #rest: Uint8Array | null = new Uint8Array();

  constructor(input: Chunks) {
    this.#input = input;
  }

  async atEnd(): Promise<boolean> {
    while (this.#rest?.length === 0) this.#rest = await this.#input.read();
    return !this.#rest;
  }

  async take(length: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(length);
    for (let done = 0; done < length; ) {
      if ((await this.atEnd()) || !this.#rest) throw broken('it ends inside a frame');
      const part = this.#rest.subarray(0, length - done);
      bytes.set(part, done);
      done += part.length;
      this.#rest = this.#rest.subarray(part.length);
    }
    return bytes;
  }
}

/** `undefined` for a frame that holds no data, which is passed over. */
async function openFrame(input: ExactReader): Promise<Frame | undefined> {
  const magic = await input.take(4);
  if (littleEndian(magic) >>> 4 === SKIPPABLE_MAGIC) {
    for (let left = littleEndian(await input.take(4)); left > 0; left -= MIB) await input.take(Math.min(left, MIB));
    return undefined;
  }
  if (littleEndian(magic) !== FRAME_MAGIC) throw broken('what follows a frame is no frame');
  const flags = littleEndian(await input.take(1));
  const oneSegment = (flags >> 5) & 1;
  const windowByte = await input.take(1 - oneSegment);
  const dictionary = await input.take((1 << (flags & 3)) >> 1);
  const sizeBytes = await input.take(flags >> 6 ? 1 << (flags >> 6) : oneSegment);
  if (littleEndian(dictionary)) throw unsupported('the zstd data was packed with a dictionary', 'Unpack it first.');

  const size = sizeBytes.length ? littleEndian(sizeBytes) + (sizeBytes.length === 2 ? 256 : 0) : undefined;
  const code = littleEndian(windowByte);
  const window = oneSegment ? (size as number) : 2 ** (7 + (code >> 3)) * (8 + (code & 7));
  if (window > MAX_WINDOW_BYTES)
    throw overLimit(`the zstd data needs a window over the limit of ${MAX_WINDOW_BYTES / MIB} MiB`, 'Unpack it first.');
  const header = concatBytes([magic, Uint8Array.of(flags), windowByte, dictionary, sizeBytes]);
  return { header, size, hasChecksum: !!(flags & 4) };
}

async function* decompressFrame(input: ExactReader, frame: Frame, module: FormatsModule): AsyncGenerator<Uint8Array> {
  const blocks: Uint8Array[] = [];
  const decoder = new Decompress((block) => blocks.push(block));
  let size = 0;
  for (let last = false, before = frame.header; !last; before = new Uint8Array()) {
    const header = await input.take(3);
    const bits = littleEndian(header) & 7;
    const length = littleEndian(header) >> 3;
    if (length > MAX_BLOCK_BYTES) throw broken('a block is too long');
    last = !!(bits & 1);
    const body = await input.take(bits >> 1 === 1 ? 1 : length);
    const checksum = await input.take(last && frame.hasChecksum ? 4 : 0);
    try {
      decoder.push(concatBytes([before, header, body, checksum]), last);
    } catch (cause) {
      throw broken(messageOf(cause), cause);
    }
    const decompressed = blocks.length === 1 ? (blocks.pop() as Uint8Array) : concatBytes(blocks.splice(0));
    size += decompressed.length;
    if (frame.hasChecksum) module.call.xxh64_add(module.setScratch(decompressed));
    if (checksum.length && module.call.xxh64_finish() !== viewOf(checksum).getInt32(0, true))
      throw broken('its checksum is wrong');
    yield decompressed;
  }
  if (size !== (frame.size ?? size)) throw broken('a frame has not the length that it states');
}

/** The caller counts the bytes of the blocks, none of which is empty. */
export async function* decompressFrames(
  source: Chunks,
  module: FormatsModule,
  budget: Budget,
): AsyncGenerator<Uint8Array> {
  const input = new ExactReader(source);
  while (!(await input.atEnd())) {
    const frame = await openFrame(input);
    await budget.step();
    for await (const block of frame ? decompressFrame(input, frame, module) : []) {
      await budget.step();
      if (block.length) yield block;
    }
  }
}

export function decompressZstd(source: Chunks, budget: Budget): Chunks {
  const blocks = decompressFrames(source, new FormatsModule(), budget);
  budget.reserve(0);
  return {
    async read() {
      const { value = null } = await blocks.next();
      await budget.decompressed(value?.length ?? 0);
      return value;
    },
  };
}
