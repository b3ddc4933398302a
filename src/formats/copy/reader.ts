import type { Owner } from '../../core/owner.js';
import { skipLines, withoutFooter } from '../../input/lines.js';
import type { Lookahead } from '../../input/lookahead.js';
import type { KnownColumns } from '../../schema/columns.js';
import type { FileDialect } from '../file-dialect.js';
import { FileRows } from '../table.js';
import { type Dialect, resolveDialect } from './dialect.js';
import { RecordReader } from './records.js';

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
