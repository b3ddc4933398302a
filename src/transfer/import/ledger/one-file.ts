// `importFile` with a ledger, which needs a name for the source: its own, or else a hash of its content.
import { temporaryFileIfAllowed } from '#temporary-file';
import { ignore } from '../../../base/async.js';
import { isBytes } from '../../../base/bytes.js';
import { invalidOption } from '../../../base/error.js';
import type { TemporaryFile } from '../../../base/temporary-file.js';
import type { Connection } from '../../../drivers/connection.js';
import { type BinarySource, RANGES, type Ranges, SourceReader } from '../../../input/source.js';
import type { TableName } from '../../sql.js';
import { nameOfSource } from '../files/file-column.js';
import type { ImportFilesResult } from '../files/named-source.js';
import type { ImportFileOptions } from '../options.js';
import type { LedgerHooks } from './file-run.js';
import { importWithLedger } from './index.js';
import { BY_CONTENT } from './ledger-table.js';
import { checkLedgerOptions } from './options.js';

const BLOCK_BYTES = 1024 * 1024;
const HASH_BYTES = 32;

async function* blocksOf({ size, slice }: Ranges): AsyncGenerator<Uint8Array> {
  for (let at = 0; at < size; at += BLOCK_BYTES) yield await slice(at, at + BLOCK_BYTES);
}

/**
 * A name from SHA-256, since a collision of CRCs would skip a file. Web Crypto cannot hash a stream, so each block is
 * hashed with the hash so far.
 */
async function nameByContent(ranges: Ranges): Promise<string> {
  const space = new Uint8Array(HASH_BYTES + Math.min(BLOCK_BYTES, ranges.size));
  for await (const block of blocksOf(ranges)) {
    space.set(block, HASH_BYTES);
    space.set(new Uint8Array(await crypto.subtle.digest('SHA-256', space.subarray(0, HASH_BYTES + block.length))));
  }
  return `${BY_CONTENT}${Array.from(space.subarray(0, HASH_BYTES), (byte) => byte.toString(16).padStart(2, '0')).join('')}`;
}

async function keep(chunks: SourceReader, file: TemporaryFile): Promise<Ranges> {
  let size = 0;
  for (let chunk = await chunks.read(); chunk; chunk = await chunks.read()) {
    await file.write(chunk, size);
    size += chunk.length;
  }
  async function slice(from: number, to: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(Math.max(0, Math.min(to, size) - from));
    await file.read(bytes, from);
    return bytes;
  }
  return { size, slice };
}

/**
 * Only a File or a file stream has a usable name. A request's path, or a URL without its query, may be the same for
 * different files.
 */
const hasOwnName = (source: BinarySource) => source instanceof Blob || 'bytesRead' in Object(source);

export async function importOneWithLedger(
  db: Connection,
  table: TableName,
  source: BinarySource,
  given: ImportFileOptions,
  givenHooks: LedgerHooks = {},
): Promise<ImportFilesResult> {
  const size = source instanceof Blob ? source.size : isBytes(source) ? source.length : undefined;
  const options = { ...given, totalBytes: given.totalBytes ?? size };
  const hooks = { ...givenHooks, hasPartitions: false };
  const name = hasOwnName(source) || options.fileColumn !== undefined ? nameOfSource(source) : undefined;
  if (name !== undefined) return importWithLedger(db, table, [{ name, source }], options, hooks);

  const chunks = new SourceReader(source, options.signal);
  let kept: TemporaryFile | undefined;
  try {
    checkLedgerOptions(table, options);
    const advice = 'Use importFiles, and give it { name, source }.';
    if (options.fileColumn !== undefined) throw invalidOption('fileColumn needs a source that has a name', advice);
    if (!chunks.ranges) kept = await temporaryFileIfAllowed();
    const ranges = chunks.ranges ?? (kept && (await keep(chunks, kept)));
    if (!ranges) throw invalidOption('ledger needs a name for a stream, where no temporary file can hold it', advice);
    const file = { name: await nameByContent(ranges), source: Object.assign(blocksOf(ranges), { [RANGES]: ranges }) };
    return await importWithLedger(db, table, [file], options, hooks);
  } finally {
    chunks.close();
    await kept?.close().catch(ignore);
  }
}
