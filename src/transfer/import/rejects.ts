import { createYielder } from '../../base/async.js';
import { CopyError, quoted } from '../../base/error.js';
import { describeProblem, type Problem, problemError } from '../../base/problem.js';
import type { BadRow } from '../../formats/table.js';
import { runCallback } from '../options.js';
import { restrictionsOf } from '../restrictions.js';
import type { ImportContext } from './context.js';

/** The problem of a `lookup` cell that matches no row, or several. */
export function lookupProblem(column: string, by: string, value: string, matches: number): Problem {
  const [code, rows] = matches === 0 ? ['LOOKUP_NO_MATCH', 'no row has'] : ['LOOKUP_AMBIGUOUS', `${matches} rows have`];
  return { code, reason: `${rows} ${quoted(value)} as its ${quoted(by)}`, column, value };
}

/** A reject takes about as long as this many bytes of good rows. */
const REJECT_BYTES = 1024;

/** Where bad rows end up: with the caller, or as the import's error. */
export class Rejects {
  count = 0;
  readonly #context: ImportContext;
  readonly #before: number;
  readonly #yieldToEventLoop = createYielder();
  #header: (() => string) | undefined;

  constructor(context: ImportContext, header: () => string, before = 0) {
    this.#before = before;
    this.#context = context;
    this.#header = header;
  }

  async add({ problem: found, text, fatal }: BadRow): Promise<void> {
    const { options, lease } = this.#context;
    const { onError, onReject, maxRejects = Infinity } = options;
    if (onError !== 'reject' || fatal) throw problemError(found);
    const problem = restrictionsOf(options)?.redact(found) ?? found;
    const { line = 0, column, value, constraint, code, reason } = problem;
    if (this.#before + ++this.count > maxRejects) {
      const message = `there are more bad rows than maxRejects, which is ${maxRejects}. The next is on ${describeProblem(problem)}`;
      throw new CopyError(message, { code: 'TOO_MANY_REJECTS', line, column, value, cause: problemError(problem) });
    }
    const reject = {
      line,
      ...(column !== undefined && { column }),
      ...(value !== undefined && { value }),
      ...(constraint !== undefined && { constraint }),
      code,
      message: reason,
      text,
    };
    // Thousands may come at once, and `onReject` need not wait for anything.
    await this.#yieldToEventLoop(REJECT_BYTES + text.length);
    await this.giveHeader();
    await runCallback('onReject', lease, () => onReject?.(reject));
  }

  /** Calls `onHeader` once, and as late as possible, since a file's encoding may be detected only far into it. */
  async giveHeader(): Promise<void> {
    const header = this.#header;
    const { lease, options } = this.#context;
    this.#header = undefined;
    if (header) await runCallback('onHeader', lease, () => options.onHeader?.(header()));
  }
}
