// Tells errors that a row caused from other errors. Rejecting rows for any other error would lose good rows.
import type { CopyError } from '../../base/error.js';
import { reportOf } from '../../wire/server-error.js';
import { isServerError } from './piece.js';

/** Whether a row could have caused the error, and not the session, the server or a sequence that has run out. */
export const mayBeRowError = (error: unknown): error is CopyError =>
  isServerError(error) && !/^(08|2200H|25|3B|40|53|55|57|58|XX)/.test(error.code);

/**
 * Whether the error is a data exception, a constraint violation, a value that its type refused, a RAISE, or a policy
 * violation.
 */
export const isTypicalRowError = (error: CopyError): boolean =>
  /^(2[1237]|44|54000|P0)/.test(error.code) ||
  error.column !== undefined ||
  /^(exec_stmt_raise|ExecWithCheckOptions)$/.test(reportOf(error)?.routine ?? '');
