import { CopyError, callerFailure } from '../../base/error.js';
import { describeProblem, problemError } from '../../base/problem.js';
import type { BadRow } from '../../formats/table.js';
import { confinementOf } from '../confinement.js';
import type { ImportContext } from './feed.js';

/** Where bad rows end up: with the caller, or as the import's error. */
export class Rejects {
  count = 0;
  readonly #context: ImportContext;

  constructor(context: ImportContext) {
    this.#context = context;
  }

  async add({ problem: found, text, fatal }: BadRow): Promise<void> {
    const { options, lease } = this.#context;
    const { onError, onReject, maxRejects = Infinity } = options;
    if (onError !== 'reject' || fatal) throw problemError(found);
    const problem = confinementOf(options)?.screen(found) ?? found;
    const { line = 0, column, value, code, reason } = problem;
    if (++this.count > maxRejects) {
      const message = `there are more bad rows than maxRejects, which is ${maxRejects}. The next is on ${describeProblem(problem)}`;
      throw new CopyError(message, { code: 'TOO_MANY_REJECTS', line, column, value, cause: problemError(problem) });
    }
    const reject = {
      line,
      ...(column !== undefined && { column }),
      ...(value !== undefined && { value }),
      code,
      message: reason,
      text,
    };
    try {
      const returned = onReject?.(reject);
      if (returned) await lease.wait(returned);
    } catch (cause) {
      lease.signal.throwIfAborted();
      throw callerFailure('onReject', 'CALLBACK_FAILED', cause);
    }
    lease.signal.throwIfAborted();
  }
}
