// Reads the messages of an Arrow stream or file. Each is a marker, a length, that much metadata, and a body.
//
//   the stream   schema  dictionaries and record batches  end marker
//   the file     ARROW1  the same  footer  its length  ARROW1
//
// A file is read by its footer alone, since not every writer puts a valid stream before it.
import { concatBytes, decodeText, NO_BYTES, viewOf } from '../../base/bytes.js';
import type { Chunks } from '../../input/chunks.js';
import { MIB } from '../../input/file-errors.js';
import type { Ranges } from '../../input/source.js';
import { isCount } from '../columnar/nodes.js';
import {
  type BatchMessage,
  type Block,
  damagedArrow,
  limitMetadata,
  readBatchMessage,
  readFooter,
  readSchemaMessage,
  type Schema,
} from './metadata.js';

const MARKER = -1;
const MAGIC = 'ARROW1';
const MAGIC_BYTES = 8;
/** Writers pad to at most 64 bytes, and an end marker may follow. No record batch is as short. */
export const MAX_GAP_BYTES = 72;

/**
 * A read position in a stream or file. It allocates only for bytes that have arrived, so a false length is harmless.
 */
export abstract class Cursor {
  position = 0;
  protected held: Uint8Array = NO_BYTES;

  /** Some bytes from `position` on, or `null` at the end. */
  protected abstract more(wanted: number): Promise<Uint8Array | null>;
  abstract moveTo(position: number): Promise<void>;

  protected advance(most: number): Uint8Array {
    const piece = this.held.subarray(0, most);
    this.held = this.held.subarray(piece.length);
    this.position += piece.length;
    return piece;
  }

  /** Passes the next `length` bytes to `use` in pieces. A piece is valid only during that call. */
  async read(length: number, use: (piece: Uint8Array) => void): Promise<void> {
    for (const end = this.position + length; this.position < end; ) {
      const held = this.held.length > 0 ? this.held : await this.more(end - this.position);
      if (!held) throw damagedArrow('it ends before its end marker');
      this.held = held;
      use(this.advance(end - this.position));
    }
  }

  async take(length: number): Promise<Uint8Array> {
    const pieces: Uint8Array[] = [];
    await this.read(length, (piece) => pieces.push(new Uint8Array(piece)));
    return pieces.length === 1 ? (pieces[0] as Uint8Array) : concatBytes(pieces);
  }

  /** Empty for the end marker. Before Arrow 0.15, a length had no marker before it. */
  async takeMetadata(): Promise<Uint8Array> {
    const word = async () => viewOf(await this.take(4)).getInt32(0, true);
    const first = await word();
    const length = first === MARKER ? await word() : first;
    if (length < 0) throw damagedArrow('a message has no valid length');
    limitMetadata(length);
    return this.take(length);
  }
}

class StreamCursor extends Cursor {
  constructor(readonly chunks: Chunks) {
    super();
  }

  protected more(): Promise<Uint8Array | null> {
    return this.chunks.read();
  }

  moveTo(position: number): Promise<void> {
    return this.read(position - this.position, () => {});
  }

  /** A second stream, or a damaged length that looks like the end, would otherwise lose rows. */
  async refuseRest(): Promise<void> {
    for (let rest: Uint8Array | null = this.held; rest; rest = await this.more())
      if (rest.some((byte) => byte !== 0)) throw damagedArrow('more follows its end marker');
  }
}

class FileCursor extends Cursor {
  /** The target of the last seek. The cursor reads ahead by at most the distance that it has covered since. */
  #lastSeek = 0;

  constructor(readonly file: Ranges) {
    super();
  }

  protected async more(wanted: number): Promise<Uint8Array | null> {
    const length = Math.min(MIB, Math.max(wanted, this.position - this.#lastSeek, 4096));
    const bytes = await this.file.slice(this.position, Math.min(this.file.size, this.position + length));
    return bytes.length > 0 ? bytes : null;
  }

  async moveTo(position: number): Promise<void> {
    const step = position - this.position;
    if (step < 0 || step > this.held.length + MAX_GAP_BYTES) this.#lastSeek = position;
    this.held = step < 0 ? NO_BYTES : this.held.subarray(step);
    this.position = position;
  }
}

export interface Messages {
  schema: Schema;
  cursor: Cursor;
  /** Whether a dictionary may be replaced, as only a stream's may. */
  replaces: boolean;
  /**
   * Leaves the cursor at the message's body. The caller must move past the body before the next call. `null` at the
   * end.
   */
  next(): Promise<BatchMessage | null>;
}

export async function openStream(chunks: Chunks): Promise<Messages> {
  const cursor = new StreamCursor(chunks);
  const schema = readSchemaMessage(await cursor.takeMetadata());
  async function next(): Promise<BatchMessage | null> {
    const metadata = await cursor.takeMetadata();
    if (metadata.length > 0) return readBatchMessage(metadata);
    await cursor.refuseRest();
    return null;
  }
  return { schema, cursor, replaces: true, next };
}

/** The footer has no checksum. A batch that it has lost shows as a gap, and one that it lists twice as an overlap. */
function checkBlocks(blocks: Block[], latestStart: number, footerStart: number): void {
  let end: number | undefined;
  const reaches = (offset: number) =>
    end === undefined ? offset >= MAGIC_BYTES && offset <= latestStart : offset >= end && offset <= end + MAX_GAP_BYTES;
  const isInPlace = ({ offset, metadataLength, bodyLength }: Block) => {
    const follows = isCount(metadataLength) && isCount(bodyLength) && reaches(offset);
    end = offset + metadataLength + bodyLength;
    return follows;
  };
  if (!blocks.sort((one, other) => one.offset - other.offset).every(isInPlace) || !reaches(footerStart))
    throw damagedArrow('its footer does not list the batches that it has');
}

export async function openFile(file: Ranges): Promise<Messages> {
  const tailStart = file.size - 4 - MAGIC.length;
  const tail = tailStart >= MAGIC_BYTES ? await file.slice(tailStart, file.size) : NO_BYTES;
  if (decodeText(tail.subarray(4)) !== MAGIC) throw damagedArrow('it does not end with its footer');
  const length = viewOf(tail).getUint32(0, true);
  if (length > tailStart - MAGIC_BYTES) throw damagedArrow('its footer is said to be longer than the file');
  limitMetadata(length);
  const footerStart = tailStart - length;
  const { schema, dictionaries, batches } = readFooter(await file.slice(footerStart, tailStart));
  // Only the schema comes before the blocks. It is about as long as the footer's copy, unless it says otherwise.
  const head = viewOf(await file.slice(MAGIC_BYTES, MAGIC_BYTES + 8));
  const schemaBytes = head.getInt32(0, true) === MARKER ? head.getUint32(4, true) + 8 : length + MAX_GAP_BYTES;
  const blocks = [...dictionaries, ...batches];
  checkBlocks([...blocks], batches.length > 0 ? footerStart : MAGIC_BYTES + schemaBytes + MAX_GAP_BYTES, footerStart);

  const cursor = new FileCursor(file);
  let read = 0;
  async function next(): Promise<BatchMessage | null> {
    const block = blocks[read++];
    if (!block) return null;
    await cursor.moveTo(block.offset);
    const message = readBatchMessage(await cursor.takeMetadata());
    const bodyStart = block.offset + block.metadataLength;
    const isListed = !!message.dictionary === read <= dictionaries.length && message.bodyLength === block.bodyLength;
    if (!isListed || cursor.position > bodyStart) throw damagedArrow('a batch is not as its footer says');
    await cursor.moveTo(bodyStart);
    return message;
  }
  return { schema, cursor, replaces: false, next };
}
