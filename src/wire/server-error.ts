// Turns the server's errors and notices into `CopyError` and `Notice`.
import { CopyError } from '../base/error.js';
import { sharedByCopies } from '../base/shared.js';

/** The fields of an ErrorResponse or a NoticeResponse. */
export interface ServerReport {
  message?: string | undefined;
  severity?: string | undefined;
  code?: string | undefined;
  detail?: string | undefined;
  hint?: string | undefined;
  /** The context, innermost first, in the server's language. */
  where?: string | undefined;
  schema?: string | undefined;
  table?: string | undefined;
  column?: string | undefined;
  constraint?: string | undefined;
  routine?: string | undefined;
}

export interface Notice extends ServerReport {
  message: string;
  severity: string;
  code: string;
}

export function toNotice(report: ServerReport): Notice {
  const {
    message = '',
    severity = '',
    code = '',
    detail,
    hint,
    where,
    schema,
    table,
    column,
    constraint,
    routine,
  } = report;
  return { message, severity, code, detail, hint, where, schema, table, column, constraint, routine };
}

export interface CopyPlace {
  /** The server's count: in text and binary, the row's number. */
  line?: number | undefined;
  column?: string | undefined;
  value?: string | undefined;
}

// Every translation has the table, then the line, then the column, with commas between.
const AFTER_TABLE =
  '[,，、] ?[^\\d\\n,"]*(\\d+)[^,，、:\\n]*(?:[,，、] ?(?:\\S+ )?([^\\n]*?)(?: ?: ["»«„] ?(.*?) ?["»«“])?$)?';

/**
 * Parses the line, column and value from a COPY error's context. With `table`, a comma in the table's name does no
 * harm.
 */
export function copyPlace({ where = '' }: ServerReport, table?: string): CopyPlace {
  const name = table?.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&') ?? '[^\\n]*?';
  const context = new RegExp(`(?:^|\\n)(?:COPY ${name}|${name} ?の ?COPY)${AFTER_TABLE}`, 's');
  const [, line, column, value] = context.exec(where) ?? [];
  // The server shows 100 bytes of a value, and three dots.
  const whole = value !== undefined && !(value.endsWith('...') && value.length > 25);
  return { line: line === undefined ? undefined : Number(line), column, value: whole ? value : undefined };
}

const reports = sharedByCopies('reports', new WeakMap<object, ServerReport>());

export function serverError(report: ServerReport, table?: string): CopyError {
  const { message = 'the server reported an error', code = '08P01', constraint, detail, hint } = report;
  const place = copyPlace(report, table);
  const error = new CopyError(message, {
    code,
    ...place,
    column: report.column ?? place.column,
    constraint,
    detail,
    hint,
  });
  reports.set(error, report);
  return error;
}

/** All that the server said, if the error is the server's. */
export const reportOf = (error: unknown): ServerReport | undefined => reports.get(error as object);
