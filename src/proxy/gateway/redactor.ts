// Keeps an untrusted caller from learning what the grant hides. It decides which columns they see, and redacts errors,
// rejects and warnings.
//
// Whether something is withheld never depends on text that the caller chose. If it did, a caller
// could find a hidden column's name by guessing it.
import { CopyError, invalidOption } from '../../base/error.js';
import { describeProblem, type Problem } from '../../base/problem.js';
import type { Warning } from '../../base/warnings.js';
import type { Budget } from '../../input/budget.js';
import { findColumn, type Table } from '../../transfer/catalog/table.js';
import type { Restrictions } from '../../transfer/restrictions.js';
import type { CheckRule } from '../../upload/check-rule.js';
import type { ErrorBody } from '../../upload/protocol.js';
import { reportOf, type ServerReport } from '../../wire/server-error.js';
import type { Constraint } from './constraints.js';
import { describeRule, ruleOfCheck } from './describe-check.js';
import { type Access, columnsNamedBy, type Grant } from './grant.js';
import { gatewayFailed, HttpError, httpError } from './http-error.js';

/** Our own messages for a bad row, where the server's could name a hidden column or quote its value. */
const ROW_REASONS: Record<string, string> = {
  23502: 'a required value is missing',
  23503: 'the row refers to one that does not exist',
  23505: 'the key is taken',
  23514: 'the row fails a check',
  '23P01': 'the row conflicts with a stored one',
  42501: 'a security policy refuses the row',
};

const GATEWAY_ERROR =
  /^(CALLBACK_FAILED|SOURCE_FAILED|CORE_FAILED|STALE_HANDLE|CONNECTION_BUSY|UNSUPPORTED_|42P10|42704|25P02|55000)/;
const SESSION_ERROR = /^(08|25|3B|40|53|55|57|58|XX)/;

const isRaised = (report: ServerReport | undefined) => report?.routine === 'exec_stmt_raise';

function isCausedByRow({ code, line }: CopyError, report: ServerReport): boolean {
  const ofPolicy = report.routine === 'ExecWithCheckOptions';
  return ofPolicy || isRaised(report) || /^(23|44)/.test(code) || (line !== undefined && /^(22|54|P0)/.test(code));
}

function statusOf({ code, line }: CopyError): number {
  if (code === '23505' || code === '23P01') return 409;
  if (code === '42501') return 403;
  if (code === '54000') return 413;
  return line === undefined && /^(INVALID_OPTION|0A000|22023|42601)$/.test(code) ? 400 : 422;
}

/** For an error that no row caused. The server's message is replaced, as it could describe the database. */
function withSafeMessage(error: CopyError): HttpError {
  const { code } = error;
  const say = (status: number, message: string) => httpError(status, code, message, error);
  if (code === '08007') return say(502, 'the database was lost during the commit, so the outcome is unknown');
  if (code === '57014' || code === '55P03') return say(504, 'the database took too long');
  if (SESSION_ERROR.test(code)) return say(503, 'the database is not available just now');
  if (code === '22P05') return say(422, 'a character does not exist in the encoding');
  if (reportOf(error)?.routine === 'ProcessCopyOptions') return say(400, 'the database does not take this dialect');
  if (error.line !== undefined) return gatewayFailed(error);
  if (code === '42P01' || code === '3F000') return say(404, 'there is no such table');
  return code === '42501' ? say(403, 'the database does not permit this') : gatewayFailed(error);
}

/** The import's own message counts stored rows, which may be hidden, and advises options that only a grant can set. */
function tooManyDeletes(error: CopyError): HttpError {
  const message = 'the file lacks too many of the stored rows, so nothing was changed';
  return new HttpError(422, message, { code: error.code, hint: 'Check that the file is whole.', cause: error });
}

export class Redactor implements Restrictions {
  readonly #grant: Grant;
  readonly #action: Access['action'];
  /** Whether there may be rows or columns that the caller cannot see. */
  #restricts: boolean;
  #table: string | undefined;
  #visible: string[] = [];
  #hidden: string[] = [];
  /** The messages so far that were written for end users, each with the CHECK rule that it describes, if any. */
  readonly #plain = new Map<string, CheckRule | undefined>();
  constraints = new Map<string, Constraint | undefined>();
  budget?: Budget;
  afterBegin?: Restrictions['afterBegin'];
  beforeCommit?: Restrictions['beforeCommit'];

  constructor(grant: Grant, { action }: Access) {
    this.#grant = grant;
    this.#action = action;
    this.#restricts = grant.allowColumns !== '*' || Object.keys({ ...grant.set, ...grant.where }).length > 0;
  }

  get rows(): Grant['where'] {
    return this.#grant.where;
  }

  get trustsQuotes(): boolean {
    return this.#grant.dialect?.quote !== undefined;
  }

  canSee(column: string): boolean {
    const { allowColumns, set = {} } = this.#grant;
    return (allowColumns === '*' || allowColumns.includes(column)) && !Object.hasOwn(set, column);
  }

  setTable({ name: table, columns, rowSecurity }: Table): void {
    const visible = columns.filter(({ name }) => this.canSee(name));
    const { anywhere, amongVisible } = columnsNamedBy(this.#grant, this.#action);
    try {
      // Left to the transfer, a wrong name in the grant would be told to the caller, with a suggestion.
      for (const name of anywhere) findColumn(columns, name);
      for (const name of amongVisible) findColumn(visible, name);
      if (visible.length === 0) throw invalidOption("the grant allows none of the table's columns");
    } catch (error) {
      throw gatewayFailed(error);
    }
    this.#table = table;
    this.#restricts ||= rowSecurity;
    this.#visible = visible.map(({ name }) => name);
    this.#hidden = columns.map(({ name }) => name).filter((name) => !this.canSee(name));
  }

  redact(problem: Problem): Problem {
    if (problem.code === 'VALIDATION_FAILED') this.#plain.set(problem.reason, undefined);
    const redacted = this.#withhold(problem);
    const { column = redacted.column, message, rule } = this.#explain(problem);
    if (message === undefined && column === redacted.column) return redacted;
    if (message !== undefined) this.#plain.set(message, rule);
    return {
      ...redacted,
      column,
      value: column === redacted.column ? redacted.value : undefined,
      reason: message ?? redacted.reason,
    };
  }

  /** The fields `plain` and `rule`, which tell the client that this reason was written for end users. */
  marksOf(reason: string): Pick<ErrorBody, 'plain' | 'rule'> {
    const rule = this.#plain.get(reason);
    return this.#plain.has(reason) ? { plain: true, ...(rule && { rule }) } : {};
  }

  /** The column that a broken constraint is about, and its rule in words, as far as the caller may know them. */
  #explain({ constraint: name, column: errorColumn, cause }: Problem): {
    column?: string | undefined;
    message?: string | undefined;
    rule?: CheckRule | undefined;
  } {
    if (name === undefined) return {};
    const { messages = {}, set = {} } = this.#grant;
    const given = Object.hasOwn(messages, name) ? messages[name] : undefined;
    const constraint = this.#isElsewhere(reportOf(cause)) ? undefined : this.constraints.get(name);
    // A key such as (tenant, sku) is about the sku alone, to a caller whose tenant the grant sets.
    const columns = constraint?.columns.filter((column) => !Object.hasOwn(set, column)) ?? [];
    const column = columns.length === 1 && this.canSee(columns[0] as string) ? columns[0] : undefined;
    if (given) return { column: given.column ?? column, message: given.message };
    const mayTell =
      column !== undefined || (constraint?.columns.length === 0 && this.#visible.includes(errorColumn ?? ''));
    const rule = mayTell && constraint?.condition ? ruleOfCheck(constraint.condition, column) : undefined;
    return { column, message: rule && describeRule(rule), rule };
  }

  /** A trigger may write to a table that was never granted. A partition's error has no such context. */
  #isElsewhere(report: ServerReport | undefined): boolean {
    return report?.table !== undefined && report.table !== this.#table && /SQL|PL\//.test(report.where ?? '');
  }

  #withhold(problem: Problem): Problem {
    const { code, line, column, value, constraint } = problem;
    const report = reportOf(problem.cause);
    const ofDatabase = !!report || code.startsWith('23');
    const reason = ROW_REASONS[code] ?? 'the database refuses the row';
    if (this.#isElsewhere(report)) return { code, line, reason };
    if (!this.#restricts || !ofDatabase) return problem;
    const place = column !== undefined && this.#visible.includes(column) ? { line, column, value } : { line };
    // A type that refuses the caller's own value has nothing else to quote.
    if (code.startsWith('22') && 'column' in place && !isRaised(report))
      return { ...place, code, reason: problem.reason };
    const named = constraint !== undefined && !this.#hidden.some((name) => mayName(constraint, name));
    return named ? { ...place, code, constraint, reason: `${reason} (${constraint})` } : { ...place, code, reason };
  }

  warnings(warnings: Warning[]): Warning[] {
    // These tell of everyone's rows or imports, and only the server's owner could act on them.
    return warnings.filter(({ code }) => code !== 'SEQUENCE_BEHIND' && code !== 'PREPARED_LEFT');
  }

  httpErrorFor(error: unknown): HttpError {
    if (error instanceof HttpError) return error;
    if (!(error instanceof CopyError)) return gatewayFailed(error);
    if (error.code === 'TOO_MANY_DELETES') return tooManyDeletes(error);
    // Its hint is for whoever writes the grant.
    if (error.code === 'EMPTY_SOURCE') return httpError(422, error.code, error.message, error);
    const fromServer = reportOf(error) ? error : error.cause;
    const report = reportOf(fromServer);
    const isOfConnection = !report && error.line === undefined && error.code.startsWith('08');
    const isOfDatabase = !!report && !(this.#action === 'import' && isCausedByRow(error, report));
    if (isOfConnection || isOfDatabase) return withSafeMessage(error);
    const isOfConstant =
      !!report && error.code.startsWith('22') && Object.hasOwn(this.#grant.set ?? {}, error.column ?? '');
    if (isOfConstant) return gatewayFailed(error);
    if (!report && (GATEWAY_ERROR.test(error.code) || this.#isAboutGrant(error))) return gatewayFailed(error);

    const { code, line, column, value, constraint, hint } = error;
    const reason = report?.message ?? error.message;
    const found: Problem = { code, line, column, value, constraint, hint, reason, cause: fromServer };
    const redacted = this.redact(found);
    const message =
      redacted === found || (!report && redacted.reason === reason) ? error.message : describeProblem(redacted);
    const refused = new HttpError(statusOf(error), message, {
      code,
      line,
      column: redacted.column,
      value: redacted.value,
      constraint: redacted.constraint,
      hint: redacted.hint,
      // It quotes only the caller's own file.
      question: error.question,
    });
    return Object.assign(refused, this.marksOf(redacted.reason));
  }

  /** Our own errors give a hidden column's name in two cases: the caller wrote it, or the grant did. */
  #isAboutGrant({ code, line, column, value }: CopyError): boolean {
    if (column === undefined || this.#visible.includes(column)) return false;
    const isUnknownOrUnreadable = code === '42703' || code === '42701' || (line !== undefined && value === undefined);
    return !isUnknownOrUnreadable;
  }
}

/** The server names a constraint after its columns, and may cut those names short. */
const mayName = (constraint: string, column: string) =>
  constraint.toLowerCase().includes(column.slice(0, 4).toLowerCase());
