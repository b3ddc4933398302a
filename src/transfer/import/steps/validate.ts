// `validate`: the caller's own check of each row. It sees the values as they would be stored.
import { callerFailure, invalidOption } from '../../../base/error.js';
import type { Problem } from '../../../base/problem.js';
import type { TableReader } from '../../../formats/table.js';
import type { ImportContext } from '../context.js';
import type { Validate } from '../options.js';
import { CellTexts, rowOf } from './cell-texts.js';
import { badRowOf, sliceOf, withStep } from './step.js';

function problemOf(failure: Awaited<ReturnType<Validate>>): Problem | undefined {
  if (failure === undefined || failure === null) return undefined;
  if (typeof failure.message !== 'string' || typeof (failure.column ?? '') !== 'string')
    throw invalidOption('validate must return nothing for a good row, and { column?, message } for a bad one');
  return { code: 'VALIDATION_FAILED', reason: failure.message, column: failure.column };
}

/** Calls the caller's `filter` or `validate` on one row. The result is a promise only if the callback returns one. */
export function callOnRow<Answer, Result>(
  { lease }: ImportContext,
  name: string,
  line: number,
  call: () => Answer | PromiseLike<Answer>,
  read: (answer: Answer) => Result,
): Result | Promise<Result> {
  const failed = (cause: unknown): never => {
    lease.signal.throwIfAborted();
    // A throw fails the import and makes no reject: the callback may call a service that is down.
    throw callerFailure(`on line ${line}, ${name}`, 'CALLBACK_FAILED', cause);
  };
  let answer: Answer | PromiseLike<Answer>;
  try {
    answer = call();
  } catch (cause) {
    return failed(cause);
  }
  return answer && typeof answer === 'object' && 'then' in answer
    ? lease.wait(answer).then((settled) => read(settled as Answer), failed)
    : read(answer);
}

/** The problem that the caller's `validate` finds in one row, if any. */
export const validateRow = (
  context: ImportContext,
  validate: Validate,
  row: Record<string, string | null>,
  line: number,
): Problem | undefined | Promise<Problem | undefined> =>
  callOnRow(context, 'validate', line, () => validate(row), problemOf);

export function validated(source: TableReader, context: ImportContext, validate: Validate): TableReader {
  const texts = new CellTexts(context.owner, ({ fields }) => fields);
  return withStep(source, async function* (part) {
    const { batch } = part;
    const { fields, rows } = texts.read(part);
    let from = 0;
    for (const [at, cells] of rows.entries()) {
      // The load will refuse a row that cannot be read, and say why.
      if (!cells) continue;
      const row = rowOf(part, fields, at, cells);
      const result = validateRow(context, validate, row, batch.line(at));
      const problem = result instanceof Promise ? await result : result;
      if (!problem) continue;
      const field = fields.find(({ name }) => name === problem.column);
      const value = field && part.origins(batch.slice(at, at + 1), true).cell(0, field.cell);
      if (at > from) yield sliceOf(part, from, at);
      yield badRowOf(part, at, { ...problem, value: value ?? undefined }, []);
      from = at + 1;
    }
    if (from < batch.rows) yield sliceOf(part, from, batch.rows);
  });
}
