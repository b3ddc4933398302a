// Reads the wanted columns of an Arrow file as rows, through wasm/formats/arrow.h. It holds only those columns' buffers
// from one record batch, and their dictionaries.
import { viewOf } from '../../base/bytes.js';
import { MIB, overLimit, unsupported } from '../../input/file-errors.js';
import type { AssembledRows, Assembler } from '../columnar/assembler.js';
import { bodyLayoutOf } from './body-layout.js';
import type { Messages } from './messages.js';
import { type BatchMessage, damagedArrow } from './metadata.js';
import type { ArrayType, ArrowSchema, Dictionary } from './schema.js';

const MAX_HELD_BYTES = 1024 * MIB;
/** About what the module takes for a body, beside its buffers. */
const BODY_BYTES = 512;
const CODECS = ['lz4', 'zstd'] as const;
/** The most bytes that one byte of LZ4 can decompress to. */
const MAX_LZ4_RATIO = 255;

const dictionariesIn = ({ dictionary, children }: ArrayType, found: Set<Dictionary>): Set<Dictionary> => {
  if (dictionary && !found.has(dictionary)) dictionariesIn(dictionary.values, found.add(dictionary));
  for (const child of children) dictionariesIn(child, found);
  return found;
};

export class RecordBatchReader {
  readonly #assembler: Assembler<ArrayType>;
  readonly #messages: Messages;
  readonly #schema: ArrowSchema;
  readonly #columns: readonly ArrayType[];
  readonly #wantedColumns: ReadonlySet<ArrayType>;
  readonly #wantedDictionaries = new Set<Dictionary>();
  /** Addresses in the module. */
  readonly #body: number;
  readonly #dictionaries: number;
  /** The bytes in the module: for each dictionary that has come, for the record batch, and in all. */
  readonly #held = new Map<Dictionary | undefined, number>();
  #heldInAll = 0;
  /** The open record batch's first row, and the row after its last, counted from the start of the file. */
  #batchStart = 0;
  #batchEnd = 0;
  #ended = false;

  constructor(assembler: Assembler<ArrayType>, messages: Messages, schema: ArrowSchema) {
    this.#assembler = assembler;
    this.#messages = messages;
    this.#schema = schema;
    this.#columns = schema.nodes.map(({ own }) => own);
    this.#wantedColumns = new Set(assembler.columns.map(({ node }) => node.within?.top ?? node.own));
    const tops = new Map([...this.#wantedColumns].map((column, index) => [column, index]));
    assembler.nodes.forEach(({ node: { within } }, node) => {
      for (const index of within ? [tops.get(within.top) as number, ...within.indexes] : [])
        assembler.module.call.arrow_add_step(assembler.at, node, index);
    });
    for (const column of this.#wantedColumns) dictionariesIn(column, this.#wantedDictionaries);
    this.#body = assembler.module.call.body_create();
    this.#dictionaries = assembler.module.call.arrow_dictionaries(schema.dictionaries.size);
  }

  /** Counts bytes against the memory limit, before they are allocated. `owner` is undefined for the record batch. */
  #hold(owner: Dictionary | undefined, bytes: number): void {
    this.#held.set(owner, (this.#held.get(owner) ?? 0) + bytes);
    this.#heldInAll += bytes;
    if (this.#heldInAll <= MAX_HELD_BYTES) return;
    throw overLimit(
      `an Arrow record batch and its dictionaries are over the limit of ${MAX_HELD_BYTES / MIB} MiB`,
      'Have the file written with smaller batches, or read fewer columns.',
    );
  }

  #release(owner: Dictionary | undefined): void {
    this.#hold(owner, -(this.#held.get(owner) ?? 0));
  }

  #append(body: number, bytes: Uint8Array): void {
    const { module } = this.#assembler;
    module.bytes(module.call.body_extend(body, bytes.length), bytes.length).set(bytes);
  }

  async #decompressZstd(body: number, compressed: Uint8Array, length: number): Promise<boolean> {
    const { decompressFrames } = await import('../../input/zstd.js');
    const chunks = [compressed];
    const { module, budget } = this.#assembler;
    let made = 0;
    const frames = decompressFrames({ read: async () => chunks.pop() ?? null }, module, budget);
    for await (const block of frames) {
      made += block.length;
      if (made > length) return false;
      this.#append(body, block);
      await budget.decompressed(block.length, true);
    }
    return made === length;
  }

  /** Appends the buffer at the cursor to the body, and returns its length there. */
  async #copy(body: number, owner: Dictionary | undefined, stored: number, codec: string | undefined): Promise<number> {
    const { cursor } = this.#messages;
    const { module } = this.#assembler;
    if (codec && stored < 8) throw damagedArrow('a packed buffer has no length');
    // A compressed buffer begins with its decompressed length, or with -1 if it was stored uncompressed.
    const length = codec ? Number(viewOf(await cursor.take(8)).getBigInt64(0, true)) : -1;
    const rest = stored - (codec ? 8 : 0);
    this.#hold(owner, rest);
    if (length === -1) {
      await cursor.read(rest, (piece) => this.#append(body, piece));
      return rest;
    }
    const broken = () => damagedArrow('a buffer does not unpack to its stated length');
    if (length < 0 || (codec === 'lz4' && length > MAX_LZ4_RATIO * rest)) throw broken();
    const compressed = await cursor.take(rest);
    await this.#assembler.budget.decompressed(length);
    this.#hold(owner, length - rest);
    const whole =
      codec === 'lz4'
        ? module.call.body_decompress_lz4(body, module.setScratch(compressed), length)
        : await this.#decompressZstd(body, compressed, length);
    if (!whole) throw broken();
    return length;
  }

  async #fill(body: number, message: BatchMessage, owner?: Dictionary): Promise<void> {
    const { cursor } = this.#messages;
    const { module } = this.#assembler;
    const { compression } = message.batch;
    const codec = compression ? CODECS[compression.codec] : undefined;
    if (compression && (!codec || compression.method !== 0))
      throw unsupported('the Arrow file is packed in an unknown way', 'Have it written with LZ4 or zstd.');
    const { arrays, words, buffers } = owner
      ? bodyLayoutOf(message, [owner.values], () => true)
      : bodyLayoutOf(message, this.#columns, (column) => this.#wantedColumns.has(column));
    this.#hold(owner, BODY_BYTES + 8 * words.length);
    const start = cursor.position;
    let at = 0;
    for (const { offset, length, slot } of buffers) {
      await cursor.moveTo(start + offset);
      const copied = await this.#copy(body, owner, length, codec);
      words[slot] = at;
      words[slot + 1] = copied;
      at += copied;
    }
    if (!module.call.body_open(body, arrays, module.setScratch(new Uint8Array(Uint32Array.from(words).buffer))))
      throw damagedArrow('a buffer is too short for its array');
  }

  async #readDictionary(message: BatchMessage, id: number, isDelta: boolean): Promise<void> {
    const { call } = this.#assembler.module;
    const dictionary = this.#schema.dictionaries.get(id);
    if (!dictionary) throw damagedArrow('it has a dictionary that belongs to no column');
    if (!this.#wantedDictionaries.has(dictionary)) return void bodyLayoutOf(message, [dictionary.values], () => false);
    if (!isDelta) {
      if (this.#held.has(dictionary) && !this.#messages.replaces) throw damagedArrow('it has a dictionary twice');
      call.arrow_dictionary_clear(this.#dictionaries, dictionary.index);
      this.#release(dictionary);
    }
    const body = call.body_create();
    await this.#fill(body, message, dictionary);
    if (!call.arrow_dictionary_add(this.#dictionaries, dictionary.index, body))
      throw overLimit('an Arrow dictionary has more values than the limit');
  }

  async #readBatch(message: BatchMessage): Promise<void> {
    this.#assembler.module.call.body_clear(this.#body);
    this.#release(undefined);
    await this.#fill(this.#body, message);
    this.#batchStart = this.#batchEnd;
    this.#batchEnd += message.batch.length;
  }

  /** `null` at the end. */
  async next(): Promise<AssembledRows | null> {
    const { cursor } = this.#messages;
    const { module, at, line, budget } = this.#assembler;
    while (line === this.#batchEnd) {
      const message = this.#ended ? null : await this.#messages.next();
      this.#ended = !message;
      if (!message) return null;
      const end = cursor.position + message.bodyLength;
      const { dictionary } = message;
      await (dictionary ? this.#readDictionary(message, dictionary.id, dictionary.isDelta) : this.#readBatch(message));
      await cursor.moveTo(end);
      // NULLs and runs take no bytes, so even a file that is not compressed expands.
      budget.reserve(0);
      await budget.step();
    }
    const status = module.call.arrow_rows(at, this.#body, this.#dictionaries, line - this.#batchStart);
    return this.#assembler.take(status, 'an offset or an index that leads nowhere');
  }
}
