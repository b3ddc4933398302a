// Writes rows by the cheapest statement that gives the same table, and counts what became of them.
//
// A key counts once, however often the source has it. So an update must know whether the row that it
// replaces is one of this import's. The row's xmin tells; where we cannot read that, we remember keys.
import { concatBytes } from '../../../base/bytes.js';
import { CopyError } from '../../../base/error.js';
import { checkSameTable } from '../../catalog/table.js';
import { inOrder } from '../../transaction.js';
import { CopyStatement } from '../copy-statement.js';
import type { Counts } from '../piece.js';
import type { Attempts } from './attempts.js';
import { Unmatched } from './blame.js';
import { type Entry, roundsOf } from './draft.js';
import type { Stored } from './findings.js';
import { Judge, mismatchReason } from './judge.js';
import { KeySet } from './key-set.js';
import { Query } from './query.js';
import { readNumbers } from './questions.js';
import { bytesOf, columnsOf, type Row, type Segment } from './segment.js';
import type { Target } from './target.js';
import { changeSql, type Part, type PartAnswer, roundSql, skippedSql, type WriteSetup } from './write-sql.js';

// Each write to the socket has its cost, and rows between bad ones come in short runs.
const COPY_CHUNK_BYTES = 64 * 1024;

const OPEN_TRANSACTIONS_SQL = `SELECT transactionid FROM pg_catalog.pg_locks
  WHERE locktype = 'transactionid' AND pid = pg_catalog.pg_backend_pid() AND granted`;

export interface WriteStyle {
  /** A key that is not known to be stored is taken to be new. If it is not, the write fails. */
  hopeful: boolean;
  /** Nobody has looked whether the keys are stored, and differ from each other. If not, the write fails. */
  assumesStored?: boolean;
  /** Rows may depend on each other in ways that we do not know, so they go in one part, in their order. */
  keepsOrder: boolean;
}

/** What a write did. It counts only once it is kept. */
export interface Outcome extends Counts {
  ownIds: string[];
  keys: NonNullable<PartAnswer['keys']>[];
  returned: [Row, (string | null)[]][];
}

export class Writer {
  readonly counts: Counts = { loaded: 0, updated: 0, unchanged: 0 };
  /** By a row's line, less one. */
  readonly returned: (string | null)[][] = [];
  statements = 0;
  readonly #target: Target;
  readonly #attempts: Attempts;
  readonly #marker = `pg_copy_wasm_${Math.random().toString(36).slice(2)}`;
  readonly #returning: WriteSetup['returning'];
  readonly #writtenKeys = new KeySet();
  /** The ids of the transactions and savepoints in which this import has written, and of the caller's. */
  readonly #ownIds = new Set<string>();
  #callersIds: string[] | undefined;
  readonly #namedRows = new WeakMap<CopyError, Row | undefined>();

  constructor(target: Target, attempts: Attempts) {
    this.#target = target;
    this.#attempts = attempts;
    this.#returning = target.context.options.returning?.map((name) => target.column(name)) ?? [];
  }

  ownIds(more: readonly string[] = []): string {
    return `{${[...this.#ownIds, ...more]}}`;
  }

  /** The row that a COPY's error named. */
  namedBy(error: CopyError): Row | undefined {
    return this.#namedRows.get(error);
  }

  get #needsAnswer(): boolean {
    return this.#returning.length > 0 || (this.#target.updates && !this.#target.showsWriter);
  }

  /** Whether COPY can write new rows as an INSERT would. It is far faster. */
  get mayCopy(): boolean {
    const { table, rules, action } = this.#target;
    const isPlain = /[rp]/.test(table.kind) && !rules.rewritten && !table.rowSecurity && !table.extension;
    return isPlain && action !== 'ignore' && !this.#needsAnswer;
  }

  /** The error as the user should see it. */
  explain(error: CopyError): CopyError {
    return error.message.includes(this.#marker)
      ? new CopyError(mismatchReason(this.#target), { code: '23505' })
      : error;
  }

  /** Follows each write. Gives the ids of the transaction and savepoints that it is in, where an update needs them. */
  async #checkSession(): Promise<string[]> {
    const { table, context, updates, showsWriter } = this.#target;
    const [open] = await inOrder([
      updates && showsWriter ? this.#attempts.run(OPEN_TRANSACTIONS_SQL) : undefined,
      context.lease.wait(checkSameTable(context.lease.driver, table)),
    ]);
    return open?.rows.map(([id]) => id as string).filter((id) => !this.#callersIds?.includes(id)) ?? [];
  }

  /** Call it before the first savepoint. */
  async start(): Promise<void> {
    const { context, updates } = this.#target;
    if (context.nested && updates) this.#callersIds = await this.#checkSession();
  }

  async write(segment: Segment, entries: readonly Entry[], style: WriteStyle): Promise<Outcome> {
    const outcome: Outcome = { loaded: 0, updated: 0, unchanged: 0, ownIds: [], keys: [], returned: [] };
    for (const round of roundsOf(entries)) {
      const stored = await this.#storedRows(segment, round, outcome);
      let parts = segment
        .group(round.map(({ row }) => row))
        .flatMap((rows) => this.#partsOf(rows, stored, style, outcome));
      while (parts.length > 0) parts = await this.#writeParts(segment, parts, stored, outcome);
    }
    return outcome;
  }

  keep({ loaded, updated, unchanged, ownIds, keys, returned }: Outcome): void {
    const { counts } = this;
    counts.loaded += loaded;
    counts.updated += updated;
    counts.unchanged += unchanged;
    for (const id of ownIds) this.#ownIds.add(id);
    for (const [fresh, hash] of keys.flat()) {
      if (hash !== null && !this.#writtenKeys.add(BigInt(hash))) continue;
      counts.loaded++;
      if (!fresh) counts.updated++;
    }
    for (const [{ piece, index }, values] of returned) this.returned[piece.origins.line(index) - 1] = values;
  }

  async #storedRows(segment: Segment, round: readonly Entry[], outcome: Outcome): Promise<(Stored | undefined)[]> {
    const unknown = round.filter(({ stored }) => stored === 'unknown').map(({ row }) => row);
    let found: (Stored | undefined)[] | undefined = [];
    if (unknown.length > 0) {
      const judge = new Judge(this.#target, this.#attempts, segment, unknown, this.ownIds(outcome.ownIds));
      found = await judge.findStored();
      if (!found) throw judge.failure;
    }
    for (const { row, stored } of round) if (stored && stored !== 'unknown') found[row.n] = stored;
    return found;
  }

  /** For rows of one group. */
  #partsOf(rows: readonly Row[], stored: (Stored | undefined)[], style: WriteStyle, outcome: Outcome): Part[] {
    const target = this.#target;
    const supplied = columnsOf(rows[0] as Row);
    if (target.assigned(supplied).length === 0)
      return [{ way: target.action ? 'ignore' : 'insert', rows: [...rows], replaces: 'nothing' }];

    const { kind, extension, rowSecurity } = target.table;
    // UPDATE is faster than an upsert, but must plan for every partition, and passes over a policy for INSERT.
    const isPlain = kind === 'r' && !extension && !rowSecurity && !style.keepsOrder;
    const way = isPlain || target.mayRefuseProposal(supplied) ? 'update' : 'upsert';
    const theirs: Part = { way, rows: [], replaces: 'theirs', assumed: style.assumesStored };
    const ours: Part = { way, rows: [], replaces: 'ours' };
    const others: Part = style.keepsOrder
      ? { way: 'upsert', rows: [], replaces: 'unknown' }
      : { way: style.hopeful ? 'insert' : 'upsert', rows: [], replaces: 'nothing' };
    const together = style.keepsOrder && way === 'upsert';
    for (const row of rows) {
      const found = stored[row.n];
      // A trigger may yet change the row, so then it is the statement that compares.
      if (found?.same && !found.mismatch && !(together && target.changesNewRows)) outcome.unchanged++;
      else (!found || together ? others : found.ours ? ours : theirs).rows.push(row);
    }
    for (const part of way === 'update' ? [theirs, ours] : []) {
      const ctids = part.rows.map(({ n }) => stored[n]?.ctid);
      if (!ctids.includes(undefined)) part.ctids = ctids as string[];
    }
    return [theirs, ours, others].filter((part) => part.rows.length > 0);
  }

  async #copy(rows: readonly Row[]): Promise<[number, string[]]> {
    const { layout, wire } = (rows[0] as Row).piece;
    const copy = new CopyStatement(this.#target.context, layout, wire);
    try {
      let [runs, size] = [[] as Uint8Array[], 0];
      for (const bytes of bytesOf(rows)) {
        runs.push(bytes);
        size += bytes.length;
        if (size < COPY_CHUNK_BYTES) continue;
        await copy.write(runs.length === 1 ? bytes : concatBytes(runs));
        [runs, size] = [[], 0];
      }
      if (size > 0) await copy.write(concatBytes(runs));
      const [written, ids = []] = await copy.end(() => this.#checkSession());
      return [written, ids];
    } catch (error) {
      if (error instanceof CopyError) this.#namedRows.set(error, rows[(error.line ?? 0) - 1]);
      throw error;
    }
  }

  async #run(segment: Segment, parts: readonly Part[], outcome: Outcome): Promise<PartAnswer[]> {
    const target = this.#target;
    const [first] = parts as [Part];
    const allNew = (written: number) => [{ written, fresh: written, ours: 0 }];
    const canInsert = ({ rows: [row] }: Part) =>
      columnsOf(row as Row).every((column) => segment.canSend(row as Row, column));
    const isOneInsert = parts.length === 1 && first.way === 'insert';
    if (
      segment.inserts ? isOneInsert && this.mayCopy && segment.canCopy : parts.length === 1 || !parts.every(canInsert)
    ) {
      const answers = [];
      for (const { rows } of parts) {
        this.statements++;
        const [written, ownIds] = await this.#copy(rows);
        outcome.ownIds = ownIds;
        answers.push(...allNew(written));
      }
      return answers;
    }

    const query = new Query(target, segment);
    const setup = { ownIds: this.ownIds(outcome.ownIds), marker: this.#marker, returning: this.#returning };
    // A table with a rule takes no INSERT inside WITH. Citus makes a COPY of a bare one, and its errors lose their codes.
    const isBare = isOneInsert && !this.#needsAnswer && target.table.extension !== 'citus';
    const sql = isBare ? changeSql(query, first, setup) : roundSql(query, parts, setup);
    this.statements++;
    const [{ rows, rowCount }, ownIds] = await inOrder([
      this.#attempts.run(sql, query.parameters),
      this.#checkSession(),
    ]);
    outcome.ownIds = ownIds;
    return isBare ? allNew(rowCount) : (rows[0] ?? []).map((answer) => JSON.parse(answer as string));
  }

  /** Returns what is left to write: rows that an UPDATE did not find. */
  async #writeParts(segment: Segment, parts: readonly Part[], stored: (Stored | undefined)[], outcome: Outcome) {
    const answers = await this.#run(segment, parts, outcome);
    const left: Part[] = [];
    for (const [index, part] of parts.entries()) {
      const { written, fresh, ours, keys, rows, returned } = answers[index] as PartAnswer;
      const short = part.rows.length - written;
      if (keys) {
        outcome.keys.push(keys);
      } else {
        outcome.loaded += written - ours;
        outcome.updated += written - ours - fresh;
      }
      if (returned) {
        // An INSERT returns its rows in their order, but cannot say which it left out.
        if (short > 0 && written > 0 && part.way !== 'update') throw new Unmatched();
        const sources = part.way === 'update' ? readNumbers(rows).map((n) => segment.rows[n] as Row) : part.rows;
        sources.forEach((row, at) => void outcome.returned.push([row, returned[at] as (string | null)[]]));
      }
      if (short === 0) continue;
      if (part.assumed) throw new Unmatched();
      if (part.way === 'update') left.push(...(await this.#missed(segment, part, new Set(readNumbers(rows)))));
      else outcome.unchanged += Math.min(short, part.rows.filter(({ n }) => stored[n]?.same).length);
    }
    return left;
  }

  /** Another transaction may have moved the row or deleted it. Or its `match` differs, or a policy protects it. */
  async #missed(segment: Segment, part: Part, done: Set<number>): Promise<Part[]> {
    const remaining = () => part.rows.filter(({ n }) => !done.has(n));
    if (part.ctids) return [{ ...part, rows: remaining(), ctids: undefined }];
    if (this.#target.reactsToUpdate) {
      const query = new Query(this.#target, segment);
      const { rows } = await this.#attempts.run(skippedSql(query, remaining()), query.parameters);
      for (const [n] of rows) done.add(Number(n));
    }
    const rows = remaining();
    return rows.length > 0 ? [{ way: 'upsert', rows, replaces: 'unknown' }] : [];
  }
}
