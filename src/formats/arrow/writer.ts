// Writes Arrow's IPC stream: a schema, a message for each batch, and an end mark. The file form has the same between
// a signature and an index of the batches. Flechette makes the headers, and the buffers are those of the batch.
import { Builder } from '@uwdata/flechette/src/encode/builder.js';
import { writeFooter } from '@uwdata/flechette/src/encode/footer.js';
import { writeMessage } from '@uwdata/flechette/src/encode/message.js';
import { encodeRecordBatch } from '@uwdata/flechette/src/encode/record-batch.js';
import { encodeSchema } from '@uwdata/flechette/src/encode/schema.js';
import { concatBytes, encodeText, NO_BYTES } from '../../base/bytes.js';
import type { Bytes } from '../../core/slice.js';
import { type ArrowArray, BatchBuilder } from '../columnar/batches.js';
import type { BatchColumn, LeafType } from '../columnar/column-types.js';
import type { WrittenColumn } from '../written-columns.js';
import { conversionOf, fieldOf } from './written-types.js';

const SCHEMA = 1;
const RECORD_BATCH = 3;
const END_MARK = Uint8Array.of(0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0);
const WITH_OFFSETS: readonly LeafType[] = ['binary', 'json', 'string'];

/** `blocks` gets the batch's place, for the index of the file form. */
function writeBatch(builder: Builder, batches: BatchBuilder, columns: readonly BatchColumn[], blocks?: object[]): void {
  const nodes: ArrowArray[] = [];
  const buffers: Uint8Array[] = [];
  function add(array: ArrowArray, hasOffsets: boolean): void {
    nodes.push(array);
    buffers.push(array.nullCount > 0 ? array.validity : NO_BYTES);
    if (hasOffsets) buffers.push(array.offsets);
  }
  columns.forEach(({ isList, leaf }, index) => {
    if (isList) add(batches.array(index, 'lists'), true);
    const leaves = batches.array(index, 'leaves');
    add(leaves, WITH_OFFSETS.includes(leaf));
    buffers.push(leaves.values);
  });
  let bodyLength = 0;
  const regions = buffers.map(({ length }) => {
    const offset = bodyLength;
    bodyLength += 8 * Math.ceil(length / 8);
    return { offset, length };
  });
  writeMessage(builder, RECORD_BATCH, encodeRecordBatch(builder, { nodes, regions }), bodyLength, blocks);
  for (const buffer of buffers) builder.addBuffer(buffer);
}

export async function* writeArrow(
  columns: readonly WrittenColumn[],
  rows: AsyncIterable<Bytes>,
  { ipc }: { ipc?: 'stream' | 'file' | undefined },
): AsyncGenerator<Uint8Array, void> {
  const batches = new BatchBuilder({ name: 'Arrow', conversionOf }, columns, rows);
  try {
    const typed = await batches.open();
    const schema = { fields: typed.map(fieldOf) };
    const parts: Uint8Array[] = [];
    const builder = new Builder({ write: (bytes) => parts.push(bytes) });
    const blocks = ipc === 'file' ? [] : undefined;
    if (blocks) builder.addBuffer(encodeText('ARROW1'));
    // The schema waits for the first batch, so that a refused export has no first bytes.
    writeMessage(builder, SCHEMA, encodeSchema(builder, schema), 0);
    while (await batches.next()) {
      writeBatch(builder, batches, typed, blocks);
      yield concatBytes(parts.splice(0));
    }
    builder.addBuffer(END_MARK);
    if (blocks) writeFooter(builder, schema, [], blocks);
    yield concatBytes(parts);
  } finally {
    await batches.close();
  }
}
