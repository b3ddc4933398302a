// Whether an error is a row's fault. If it is not, rejecting rows for it would lose good ones.
import { CopyError } from '../../../base/error.js';
import { reportOf } from '../../../wire/server-error.js';
import { isServerError } from '../piece.js';

/** A statement wrote fewer rows than it was given, and cannot say which. So `returning`, or a guess, has failed. */
export class Unmatched extends CopyError {
  constructor() {
    super('the table changed during the import, so the returned values cannot be matched to rows', { code: '40001' });
  }
}

/** Whether a row could have caused the error, and not the session, the server or a sequence that has run out. */
export const mayBlameRow = (error: unknown): error is CopyError =>
  error instanceof Unmatched || (isServerError(error) && !/^(08|2200H|25|3B|40|53|55|57|58|XX)/.test(error.code));

/** A data exception, a broken constraint, a value that its type refused, a RAISE, or a policy. */
export const soundsLikeRow = (error: CopyError): boolean =>
  error instanceof Unmatched ||
  /^(2[1237]|44|54000|P0)/.test(error.code) ||
  error.column !== undefined ||
  /^(exec_stmt_raise|ExecWithCheckOptions)$/.test(reportOf(error)?.routine ?? '');
