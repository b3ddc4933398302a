import type { Owner } from '../core/owner.js';
import type { FullDialect } from './dialect.js';
import { nonEmpty, Output, type OutputSetup } from './output.js';
import type { RecordReader } from './records.js';
import type { Chunks } from './source.js';

/** Copies records from one dialect to another. No value becomes a JavaScript string. */
export async function* convertRecords(
  owner: Owner,
  chunks: Chunks,
  records: RecordReader,
  to: FullDialect,
  setup: Pick<OutputSetup, 'binary'> & Partial<OutputSetup>,
): AsyncGenerator<Uint8Array, void> {
  let output: Output | undefined;
  function* open(): Generator<Uint8Array> {
    const { columns, named } = records;
    // With no input and no names there is not even a header to write.
    if (output || !columns?.length) return;
    output = new Output(owner, { dialect: to, columns, named, ...setup });
    yield* nonEmpty(output.opening());
  }
  for (let more = true; more; ) {
    const chunk = await chunks.read();
    records.push(chunk);
    for (const batch of records.batches()) {
      yield* open();
      yield* (output as Output).write(batch);
    }
    more = !!chunk;
  }
  yield* open();
  if (output) yield* nonEmpty(output.closing());
}
