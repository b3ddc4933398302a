// What the readers of packed and structured files say when they must stop.
import { CopyError } from '../base/error.js';

export const MIB = 2 ** 20;

/** `what` is such as "the workbook". */
export function damaged(what: string, reason: string, line?: number, cause?: unknown): CopyError {
  const message = `${line ? `line ${line}: ` : ''}${what} is damaged or cut short: ${reason}`;
  return new CopyError(message, { code: 'DAMAGED_FILE', hint: 'Get a fresh copy of the file.', line, cause });
}

export const unsupported = (message: string, hint?: string): CopyError =>
  new CopyError(message, { code: 'UNSUPPORTED_FILE', hint });

export const overLimit = (message: string, hint?: string): CopyError => new CopyError(message, { code: '54000', hint });

/** Any file may unpack to this much, however small it is. */
const FREE_EXPANSION_BYTES = 256 * MIB;

/** Real data packs to a tenth or a thirtieth. */
const MAX_PACKING_RATIO = 200;
/** A dictionary, shared strings and runs of one value do far better, and honestly. */
export const MAX_ROWS_RATIO = 10_000;

/** Refuses a small file that was made to keep us unpacking. */
export function limitExpansion(packed: number, unpacked: number, ratio = MAX_PACKING_RATIO): void {
  if (unpacked <= FREE_EXPANSION_BYTES || unpacked <= ratio * packed) return;
  throw overLimit(
    `the file unpacks to more than the limit, which is ${FREE_EXPANSION_BYTES / MIB} MiB or ${ratio} times its size`,
    'If the file is what it should be, unpack it or save it as CSV, and load that.',
  );
}
