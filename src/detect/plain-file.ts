import type { KnownColumns } from '../codec/columns.js';
import { type Dialect, resolveDialect } from '../codec/dialect.js';
import { RecordReader } from '../codec/records.js';
import type { Owner } from '../core/owner.js';
import type { FileDialect } from './dialect.js';
import { FileRows } from './file.js';
import { skipLines, withoutFooter } from './lines.js';
import type { Lookahead } from './lookahead.js';

/** Under COPY's rules: nothing is detected, dropped or rewritten. */
export async function openPlainFile(
  owner: Owner,
  bytes: Lookahead,
  given: FileDialect,
  maxRowBytes: number,
  known: KnownColumns = { names: undefined, types: undefined, width: undefined },
): Promise<FileRows> {
  const dialect = resolveDialect({ ...given, format: given.format ?? 'csv' } as Dialect, 'read');
  const skipped = dialect.format === 'binary' ? 0 : (given.skipLines ?? 0);
  const input = dialect.format === 'binary' ? bytes : withoutFooter(bytes, given.skipFooter);
  await skipLines(input, skipped);
  return new FileRows(input, new RecordReader(owner, { dialect, known, maxRowBytes, firstLine: skipped + 1 }));
}
