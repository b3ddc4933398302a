// Decodes Arrow's metadata, which is FlatBuffers, with Flechette. Flechette trusts every count and offset, so each
// list's length is checked first. A schema's fields can share children or form a cycle, so it is read through
// `guarded`, which limits the reads.
import { type Block, decodeBlocks } from '@uwdata/flechette/src/decode/block.js';
import { decodeRecordBatch, type RecordBatch } from '@uwdata/flechette/src/decode/record-batch.js';
import { decodeSchema, type Schema } from '@uwdata/flechette/src/decode/schema.js';
import {
  readBoolean,
  readInt16,
  readInt32,
  readInt64,
  readObject,
  readOffset,
  readUint8,
} from '@uwdata/flechette/src/util/read.js';
import { CopyError, messageOf } from '../../base/error.js';
import { damaged, MIB, overLimit, unsupported } from '../../input/file-errors.js';
import { isCount } from '../columnar/nodes.js';

export type { Block, RecordBatch, Schema };

const MAX_METADATA_BYTES = 32 * MIB;
/** Enough for some 100,000 fields. */
const MAX_SCHEMA_READS = 2 ** 23;
/** Fields share the lists of their members' offsets, so a valid schema's bytes are read a few times each. */
const READS_FOR_A_BYTE = 16;
/** The metadata version of Arrow 0.8, the oldest that can be read. */
export const V4 = 3;

/** Where each table lists its members, by Arrow's Message.fbs and File.fbs. */
const MESSAGE = { version: 4, type: 6, header: 8, bodyLength: 10 };
const DICTIONARY = { id: 4, data: 6, isDelta: 8 };
const FOOTER = { version: 4, schema: 6, dictionaries: 8, batches: 10 };
/** A record batch's nodes, buffers and counts of buffers, each with the size of an element. */
const BATCH_LISTS = [
  [6, 16],
  [8, 16],
  [12, 8],
] as const;
const BLOCK_BYTES = 24;

export const damagedArrow = (reason: string, cause?: unknown): CopyError =>
  damaged('the Arrow file', reason, undefined, cause);

export interface BatchMessage {
  version: number;
  batch: RecordBatch;
  bodyLength: number;
  /** Set if the batch has a dictionary's values. */
  dictionary?: { id: number; isDelta: boolean };
}

export function limitMetadata(length: number): void {
  if (length > MAX_METADATA_BYTES)
    throw overLimit(`the Arrow file's metadata is over the limit of ${MAX_METADATA_BYTES / MIB} MiB`);
}

function guarded(bytes: Uint8Array): Uint8Array {
  let reads = 0;
  let copied = 0;
  function spend(from: number, to: number): void {
    if (!(from >= 0 && from <= to && to <= bytes.length)) throw new Error('a part of it lies outside it');
    copied += to - from;
    if (copied > READS_FOR_A_BYTE * bytes.length) throw new Error('its parts hold each other');
    if (++reads > MAX_SCHEMA_READS) throw overLimit("the Arrow file's schema has more fields than the limit");
  }
  function subarray(from: number, to: number): Uint8Array {
    spend(from, to);
    return bytes.subarray(from, to);
  }
  function get(_: unknown, key: string): unknown {
    if (key === 'subarray') return subarray;
    const at = Number(key);
    spend(at, at + 1);
    return bytes[at];
  }
  return new Proxy<Uint8Array>(bytes, { get });
}

function checkList(bytes: Uint8Array, at: number, elementBytes: number): void {
  if (!at) return;
  const start = at + readInt32(bytes, at);
  const length = readInt32(bytes, start);
  if (start < 0 || length < 0 || start + 4 + length * elementBytes > bytes.length)
    throw new Error('a list is too long');
}

function decoding<Value>(what: string, decode: () => Value): Value {
  try {
    return decode();
  } catch (cause) {
    // Polars has such integers, though Arrow's specification does not. Only the error's text shows this case.
    if (messageOf(cause).startsWith('128 must be one of 8,'))
      throw unsupported(
        'the file has a column of 128-bit integers, which cannot be read',
        'Cast it to a decimal or to text.',
      );
    throw cause instanceof CopyError ? cause : damagedArrow(`${what} cannot be read (${messageOf(cause)})`, cause);
  }
}

function schemaAt(bytes: Uint8Array, at: number, version: number): Schema {
  if (!at) throw new Error('it is missing');
  if (version < V4) throw unsupported('the Arrow file is of a version before 0.8', 'Have it written again.');
  return decodeSchema(guarded(bytes), at, version);
}

function batchAt(bytes: Uint8Array, at: number, version: number): RecordBatch {
  if (!at || version < V4) throw new Error('it has no record batch');
  const member = readObject(bytes, at);
  for (const [slot, size] of BATCH_LISTS) checkList(bytes, member(slot, readOffset, 0), size);
  return decodeRecordBatch(bytes, at, version);
}

function openMessage(bytes: Uint8Array) {
  const member = readObject(bytes, 0);
  return {
    version: member(MESSAGE.version, readInt16, 0),
    type: [undefined, 'schema', 'dictionary', 'batch'][member(MESSAGE.type, readUint8, 0)],
    header: member(MESSAGE.header, readOffset, 0),
    bodyLength: member(MESSAGE.bodyLength, readInt64, 0),
  };
}

export const readSchemaMessage = (bytes: Uint8Array): Schema =>
  decoding('its schema', () => {
    const { version, type, header } = openMessage(bytes);
    return schemaAt(bytes, type === 'schema' ? header : 0, version);
  });

export const readBatchMessage = (bytes: Uint8Array): BatchMessage =>
  decoding('a message', () => {
    const { version, type, header, bodyLength } = openMessage(bytes);
    if (!isCount(bodyLength)) throw new Error('it has no valid length');
    if (type !== 'dictionary')
      return { version, bodyLength, batch: batchAt(bytes, type === 'batch' ? header : 0, version) };
    const member = readObject(bytes, header);
    const dictionary = {
      id: member(DICTIONARY.id, readInt64, 0),
      isDelta: member(DICTIONARY.isDelta, readBoolean, false),
    };
    return { version, bodyLength, dictionary, batch: batchAt(bytes, member(DICTIONARY.data, readOffset, 0), version) };
  });

export const readFooter = (bytes: Uint8Array): { schema: Schema; dictionaries: Block[]; batches: Block[] } =>
  decoding('its footer', () => {
    const member = readObject(bytes, 0);
    function blocks(slot: number): Block[] {
      const at = member(slot, readOffset, 0);
      checkList(bytes, at, BLOCK_BYTES);
      return decodeBlocks(bytes, at);
    }
    // Some writers leave the footer's version out. Each message has its own.
    const schema = schemaAt(bytes, member(FOOTER.schema, readOffset, 0), member(FOOTER.version, readInt16, V4));
    return { schema, dictionaries: blocks(FOOTER.dictionaries), batches: blocks(FOOTER.batches) };
  });
