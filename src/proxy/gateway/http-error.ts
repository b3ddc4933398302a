// The errors that the gateway sends to callers.
import { CopyError, type CopyErrorFields } from '../../base/error.js';
import type { ErrorBody } from '../../upload/protocol.js';

/** An error with an HTTP status, and a message that is safe to show a caller. Its cause is never sent. */
export class HttpError extends CopyError {
  plain: ErrorBody['plain'];
  rule: ErrorBody['rule'];

  constructor(
    readonly status: number,
    message: string,
    fields: CopyErrorFields,
  ) {
    super(message, fields);
  }

  get body(): ErrorBody {
    const { code, message, line, column, value, constraint, hint, question, plain, rule } = this;
    return { code, message, line, column, value, constraint, hint, question, plain, rule };
  }
}

/** PostgreSQL's own code for too many connections. */
export const BUSY = '53300';

export const httpError = (status: number, code: string, message: string, cause?: unknown): HttpError =>
  new HttpError(status, message, { code, cause });

export const badRequest = (message: string): HttpError => httpError(400, 'BAD_REQUEST', message);

export const gatewayFailed = (cause: unknown, what = 'the gateway'): HttpError =>
  httpError(500, 'GATEWAY_FAILED', `${what} failed, for a reason that only its log shows`, cause);

export const asHttpError = (error: unknown): HttpError => (error instanceof HttpError ? error : gatewayFailed(error));

export const uploadIncomplete = (cause?: unknown): HttpError =>
  httpError(400, 'UPLOAD_INCOMPLETE', 'the upload stopped before its end, so nothing was stored', cause);
