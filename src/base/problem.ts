import { CopyError, type CopyErrorFields, quoted } from './error.js';

/** What is wrong with a row, and where. Cheaper than an error, where there may be millions. */
export interface Problem extends CopyErrorFields {
  reason: string;
}

export function describeProblem({ reason, line, column }: Problem): string {
  const place = [line !== undefined && `line ${line}`, column !== undefined && `column ${quoted(column)}`].filter(
    Boolean,
  );
  return place.length ? `${place.join(', ')}: ${reason}` : reason;
}

export function problemError(problem: Problem): CopyError {
  const { code, line, column, value, constraint, detail, hint, question, cause } = problem;
  const fields = { code, line, column, value, constraint, detail, hint, question, cause };
  return new CopyError(describeProblem(problem), fields);
}

export function rowTooLarge(maxRowBytes: number, line?: number, csv = false): Problem {
  const hint = `${csv ? 'Look for a quote that never closes, or raise' : 'Raise'} maxRowBytes.`;
  return { code: '54000', reason: `the row is longer than maxRowBytes, which is ${maxRowBytes}`, hint, line };
}

export const ZERO_BYTE = 'a zero byte cannot be stored in text';

/** For an error that makes only one row bad. */
export const asProblem = ({ code, message: reason, column, hint }: CopyError): Problem => ({
  code,
  reason,
  column,
  hint,
});

/** Adds to an error which of several sources or servers it comes from. */
export function errorIn(place: string, error: unknown, table?: string): unknown {
  if (!(error instanceof CopyError)) return error;
  const { code, file, line, column, value, constraint, detail, hint, question } = error;
  const fields = { code, file, line, column, value, constraint, detail, hint, question, table, cause: error };
  return new CopyError(`in ${place}: ${error.message}`, fields);
}

export function errorInFile(file: string, error: unknown): unknown {
  return error instanceof CopyError ? Object.assign(errorIn(file, error) as CopyError, { file }) : error;
}
