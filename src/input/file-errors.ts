// The errors for a compressed or structured file that is damaged, unsupported or too large.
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
