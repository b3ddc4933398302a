// Gives each row of one segment its outcome, as if each had been inserted by itself, in order.
//
//   the judge     asks the server which rows break which rules
//   the ledger    plays the rows in order against those findings, and gives each a verdict
//   the draft     sorts the good rows into statements, which the writer runs
//   the search    narrows the draft down, if the server refuses it all the same
import { CopyError } from '../../../base/error.js';
import { type Problem, problemError } from '../../../base/problem.js';
import { callBack } from '../../options.js';
import { cellOf, serverProblem } from '../piece.js';
import type { Attempts } from './attempts.js';
import { soundsLikeRow, Unmatched } from './blame.js';
import type { Causes } from './causes.js';
import { Draft, type DraftSetup, type Entry } from './draft.js';
import { type Breach, type Findings, THEIRS } from './findings.js';
import { Judge } from './judge.js';
import { Ledger, type Verdict, WAITING } from './ledger.js';
import { type Order, parentsFirst } from './parents-first.js';
import { findOrphans } from './rings.js';
import type { Search } from './search.js';
import { columnsOf, type Row, type Segment, sizeOf } from './segment.js';
import type { Target } from './target.js';
import { findUnreadable, type Refusal, type Unreadable } from './unreadable.js';
import type { Outcome, Writer } from './writer.js';

// No index finds an entry of this size too long, and no page a row of this many columns.
const [SHORT_ROW_BYTES, FEW_COLUMNS] = [2000, 300];

/** What outlasts a segment. */
export interface Merge {
  target: Target;
  attempts: Attempts;
  writer: Writer;
  search: Search;
  causes: Causes;
  /** What all the rows of the last segment were, if all were good. The next is then written before any question is asked. */
  expects: 'new' | 'stored' | undefined;
  /** Takes bad rows, in order unless the table refers to itself. */
  report(bad: readonly [Row, Problem][]): Promise<void>;
}

/** A draft, and the rows or rings that it would write, each as its place in the order. */
interface Stretch {
  draft: Draft;
  units: number[];
  end: number;
}

export class Settlement {
  readonly #merge: Merge;
  readonly #segment: Segment;
  readonly #isLast: boolean;
  #unreadable: Unreadable | undefined;
  /** The rows that the server itself has refused. */
  readonly #refused = new Map<number, Refusal>();
  readonly #waiting = new Set<Row>();
  /** Rows of the present ring that were refused as duplicates. The row that each repeats may yet prove bad. */
  #duplicates: Row[] = [];
  readonly #brokenRings = new Set<number>();
  #findings!: Findings;
  #ledger!: Ledger;
  #order!: Order;
  #style!: DraftSetup;

  constructor(merge: Merge, segment: Segment, isLast: boolean) {
    this.#merge = merge;
    this.#segment = segment;
    this.#isLast = isLast;
  }

  /** Returns the rows that wait for a later segment. */
  async run(): Promise<Row[]> {
    const merge = this.#merge;
    if (await this.#writeUnjudged()) return [];
    await this.#judge();
    merge.expects = this.#kindOfAllRows();
    let hopeful = merge.target.updates && merge.attempts.canKeep;
    for (let at = 0; at < this.#order.rows.length; hopeful = false) {
      const stretch = this.#draft(at);
      const error = await this.#write(stretch, hopeful);
      if (!error) {
        await this.#accept(at, stretch);
        at = stretch.end;
        continue;
      }
      merge.expects = undefined;
      this.#ledger.undo();
      // Another transaction may have inserted one of the keys since we asked.
      if (hopeful && error.code === '23505') await this.#judge();
      else await this.#narrow(stretch, error);
    }
    merge.writer.counts.unchanged += this.#segment.rows.length - this.#order.rows.length;
    return [...this.#waiting].sort((a, b) => a.n - b.n);
  }

  #kindOfAllRows(): Merge['expects'] {
    const [{ target }, { update, broken, knowsKeys }] = [this.#merge, this.#findings];
    if (broken.size > 0 || update?.key.repeats) return undefined;
    if (!update?.stored.some(Boolean)) return 'new';
    const isTheirs = ({ n }: Row) => update.stored[n]?.ours === false;
    return target.updatesBlindly && knowsKeys && this.#segment.rows.every(isTheirs) ? 'stored' : undefined;
  }

  /** The cheapest way to learn that every row is good is to write them all. */
  async #writeUnjudged(): Promise<boolean> {
    const { target, attempts, writer, expects } = this.#merge;
    const { table, context, stops, updates } = target;
    const supplied = columnsOf(this.#segment.rows[0] as Row);
    if (updates && (target.reactsToInsert || !target.isIdentifiedBy(supplied))) return false;
    // DO NOTHING does not say which rows it dropped.
    if (target.action === 'ignore' && context.options.onSkip) return false;
    // Rows that are rolled back use up a sequence all the same.
    if (!stops && target.omitted(supplied).some(({ sequence }) => sequence)) return false;
    const failureIsFinal = stops && !updates && !table.selfReferences && !context.options.returning;
    if (!expects || this.#writesSingly || !(attempts.canKeep || failureIsFinal)) return false;

    const assumesStored = expects === 'stored';
    const entries = this.#segment.rows.map((row) => ({ row, stored: assumesStored ? THEIRS : undefined, round: 0 }));
    const write = (some: readonly Entry[]) =>
      writer.write(this.#segment, some, { hopeful: true, keepsOrder: false, assumesStored });
    const outcome = attempts.canKeep ? await attempts.keep(() => write(entries)) : await this.#risk(entries, write);
    if (outcome instanceof CopyError) return false;
    writer.keep(outcome);
    return true;
  }

  /** Citus returns rows shard by shard, so they could not be matched to ours. */
  get #writesSingly(): boolean {
    const { table, context } = this.#merge.target;
    return table.extension === 'citus' && !!context.options.returning;
  }

  /** True if it has found any such value just now. */
  async #findUnreadable(): Promise<boolean> {
    if (this.#unreadable) return false;
    this.#unreadable = await findUnreadable(this.#merge.target, this.#merge.attempts, this.#segment);
    for (const [n, refusal] of this.#unreadable.rows) this.#refused.set(n, refusal);
    return this.#unreadable.rows.size > 0;
  }

  async #ask(): Promise<Findings> {
    const { target, attempts, writer } = this.#merge;
    const rows = this.#segment.rows.filter(({ n }) => !this.#refused.has(n));
    const judge = new Judge(target, attempts, this.#segment, rows, writer.ownIds());
    const findings = await judge.find();
    if (!judge.failure) return findings;
    if (await this.#findUnreadable()) return this.#ask();
    // An UPDATE must not be given one key twice, so it cannot go on without knowing.
    if (judge.lacksKeys) throw judge.failure;
    return findings;
  }

  async #judge(): Promise<void> {
    const { target, attempts, causes } = this.#merge;
    const findings = await this.#ask();
    // Rows that the server will not see, or will see with no savepoint, must be known to be readable.
    const dropsRows = findings.update?.key.repeats || target.action === 'ignore';
    if (findings.knowsRules && (dropsRows || !(attempts.canKeep || target.stops))) await this.#findUnreadable();
    const setup = { isLast: this.#isLast, condemns: !target.stops, heeds: (breach: Breach) => causes.heeds(breach) };
    this.#findings = findings;
    this.#ledger = new Ledger(findings, this.#segment.rows.length, setup);
    this.#order = parentsFirst(this.#withoutUnchanged(), findings);
    this.#style = {
      supersedes: this.#knowsRows && !target.context.options.returning,
      // The rows of a ring must share a round.
      keepsOrder: this.#dependsOnOrder && this.#order.rings.size === 0 && target.table.kind !== 'v',
    };
  }

  /** Most rows of a sync are stored as they are. Where no other row can bear on such a row, it needs no verdict. */
  #withoutUnchanged(): Row[] {
    const [{ update, broken, parents }, { target }, { rows }] = [this.#findings, this.#merge, this.#segment];
    if (!update || !target.skipsUnchanged || update.key.repeats || target.table.selfReferences || this.#dependsOnOrder)
      return rows;
    return rows.filter(({ n }) => {
      const stored = update.stored[n];
      return (
        !stored?.same || stored.ours || stored.mismatch || broken.has(n) || parents.some(({ lacking }) => lacking[n])
      );
    });
  }

  get #knowsRows(): boolean {
    return this.#findings.knowsRules && !!this.#unreadable?.complete;
  }

  get #dependsOnOrder(): boolean {
    return this.#merge.target.reactsToInsert || !this.#findings.knowsKeys;
  }

  readonly #isOut = (row: Row) => this.#refused.has(row.n) || this.#waiting.has(row);

  /** From a place in the order, for as many rows as the search allows. A suspect gets a stretch to itself. */
  #draft(from: number): Stretch {
    const { rows, rings } = this.#order;
    const ledger = this.#ledger;
    const draft = new Draft(this.#findings, ledger, this.#style);
    const units: number[] = [];
    const span = this.#writesSingly ? 1 : this.#merge.search.span;
    const { onSkip } = this.#merge.target.context.options;
    const enter = (row: Row, verdict: Verdict): boolean => {
      const isWritten = verdict.is === 'good' || (verdict.is === 'ignored' && !this.#knowsRows);
      if (isWritten) draft.add(row);
      if (verdict.is === 'good' && verdict.suspect) draft.suspects.push([row, verdict.suspect]);
      if (verdict.is === 'bad') draft.bad.push([row, verdict.breach]);
      if (verdict.is === 'waiting') draft.waiting.push(row);
      if (onSkip && verdict.is === 'ignored') draft.repeats.push([row, false]);
      if (onSkip && verdict.is === 'good' && ledger.repeats(row)) draft.repeats.push([row, true]);
      ledger.record(row, verdict);
      return isWritten;
    };

    let at = from;
    while (at < rows.length && units.length < span && draft.suspects.length === 0) {
      const ringEnd = rings.get(at);
      if (ringEnd === undefined) {
        const row = rows[at] as Row;
        const verdict = this.#refused.has(row.n) ? undefined : this.#waiting.has(row) ? WAITING : ledger.verdict(row);
        if (verdict?.is === 'good' && verdict.suspect && units.length > 0) break;
        if (verdict && enter(row, verdict)) units.push(at);
        at++;
        // The row that the search has just found is reported before it goes on.
        if (units.length === 0 && this.#isOut(row)) break;
        continue;
      }
      const mark = ledger.mark;
      const verdicts = this.#ringVerdicts(at, rows.slice(at, ringEnd));
      ledger.undo(mark);
      if (units.length > 0 && verdicts.some(([, verdict]) => verdict.is === 'good' && verdict.suspect)) break;
      if (verdicts.filter(([row, verdict]) => enter(row, verdict)).length > 0) units.push(at);
      at = ringEnd;
      if (units.length === 0) break;
    }
    return { draft, units, end: at };
  }

  #ringVerdicts(start: number, rows: readonly Row[]): [Row, Verdict][] {
    const ledger = this.#ledger;
    const keys = this.#findings.parents.filter(({ toItself }) => toItself);
    const orphans = findOrphans(ledger, { rows, keys, isOut: this.#isOut, isBroken: this.#brokenRings.has(start) });
    return rows
      .filter(({ n }) => !this.#refused.has(n))
      .map((row) => {
        const own = this.#waiting.has(row) ? WAITING : ledger.verdict(row, true);
        const verdict = own.is === 'good' && !own.suspect ? (orphans.get(row) ?? own) : own;
        ledger.record(row, verdict);
        return [row, verdict];
      });
  }

  /** Whether a failure of this write could only be the end of the import, or a change by another session. */
  #needsNoTrial({ entries, suspects }: Draft): boolean {
    const { target } = this.#merge;
    const { table, rules, context } = target;
    if (suspects.length > 0 || context.options.returning) return false;
    if (target.stops && !table.selfReferences)
      // Rows that are good one after another can fail together, if they come to have the same key.
      return !target.updates || (this.#findings.knowsKeys && !target.changesRows);
    const mayBeTooLong = rules.indexesLongValues || table.columns.length > FEW_COLUMNS;
    const isShort = ({ row }: Entry) => sizeOf(row) < SHORT_ROW_BYTES;
    const knows = target.stops ? this.#findings.knowsRules : this.#knowsRows;
    return knows && !rules.unlistedBounds && (!mayBeTooLong || entries.every(isShort));
  }

  readonly #writeCarefully = (entries: readonly Entry[], hopeful = false): Promise<Outcome> =>
    this.#merge.writer.write(this.#segment, entries, { hopeful, keepsOrder: this.#dependsOnOrder });

  /** Writes all of the rows, or none and returns the error. */
  async #write({ draft }: Stretch, hopeful: boolean): Promise<CopyError | undefined> {
    const { attempts, writer, target } = this.#merge;
    const { entries } = draft;
    if (entries.length === 0) return undefined;
    const write = () => this.#writeCarefully(entries, hopeful);
    let outcome: Outcome | CopyError;
    // Stored rows that are all unchanged need no statement, and so no savepoint.
    if (
      !target.changesNewRows &&
      entries.every(({ stored }) => stored !== 'unknown' && stored?.same && !stored.mismatch)
    ) {
      outcome = await write();
    } else if (attempts.canKeep) {
      outcome = await attempts.keep(write);
    } else {
      const trial = !this.#needsNoTrial(draft) && (await attempts.rehearse(write));
      outcome = trial instanceof CopyError ? trial : await this.#risk(entries, this.#writeCarefully);
    }
    if (outcome instanceof CopyError) return outcome;
    writer.keep({ ...outcome, unchanged: outcome.unchanged + draft.unchanged });
    return undefined;
  }

  /** If the write fails, so does the import, and we only look for the line: the shortest run that fails alike. */
  async #risk(entries: readonly Entry[], write: (entries: readonly Entry[]) => Promise<Outcome>): Promise<Outcome> {
    const { attempts, writer } = this.#merge;
    const error = await attempts.risk(() => write(entries));
    if (!(error instanceof CopyError)) return error;
    if (error instanceof Unmatched) throw error;
    let row = writer.namedBy(error);
    for (let [passes, fails] = [0, entries.length + 1]; !writer.namedBy(error) && fails - passes > 1; ) {
      const length = (passes + fails) >> 1;
      const outcome = soundsLikeRow(error) && (await attempts.rehearse(() => write(entries.slice(0, length))));
      if (outcome instanceof CopyError && outcome.message === error.message)
        [fails, row] = [length, entries[length - 1]?.row];
      else passes = length;
    }
    await this.#findUnreadable();
    const [n, unreadable] = [...this.#refused].find(([, one]) => one.error.message === error.message) ?? [];
    throw problemError(this.#problem(row ?? this.#segment.rows[n ?? -1], unreadable ?? { error }));
  }

  #problem(row: Row | undefined, { error, column }: Refusal): Problem {
    const { layout } = (this.#segment.rows[0] as Row).piece;
    const { writer, target } = this.#merge;
    const explained = writer.explain(error);
    return serverProblem(explained, layout, row, column ?? error.column ?? target.columnUnder(error.constraint));
  }

  async #accept(from: number, { draft, units, end }: Stretch): Promise<void> {
    const merge = this.#merge;
    this.#ledger.commit();
    this.#duplicates = [];
    merge.search.passed(units.length);
    for (const [, breach] of draft.suspects) merge.causes.note(breach, false);
    for (const row of draft.waiting) this.#waiting.add(row);
    const bad = draft.bad.map(([row, { code, reason, constraint, ...breach }]): [Row, Problem] => {
      const column = breach.column ?? merge.target.columnUnder(constraint);
      const value = cellOf(row, column) ?? undefined;
      return [row, { code, reason, column, value, constraint, line: row.piece.origins.line(row.index) }];
    });
    for (let at = from; at < end && this.#refused.size > 0; at++) {
      const row = this.#order.rows[at] as Row;
      const refusal = this.#refused.get(row.n);
      if (refusal) bad.push([row, this.#problem(row, refusal)]);
    }
    if (bad.length + draft.waiting.length > 0) merge.expects = undefined;
    await merge.report(bad.sort(([a], [b]) => a.n - b.n));
    const { lease, options } = merge.target.context;
    for (const [{ piece, index }, kept] of draft.repeats) {
      const skip = { line: piece.origins.line(index), text: piece.origins.text(index), kept };
      await callBack('onSkip', lease, () => options.onSkip?.(skip));
    }
  }

  /** After a failed write: finds a bad row, or makes the next stretch shorter. */
  async #narrow({ draft, units }: Stretch, error: CopyError): Promise<void> {
    const { search, writer, causes } = this.#merge;
    if (await this.#findUnreadable()) return;
    if (!soundsLikeRow(error)) throw problemError(this.#problem(writer.namedBy(error), { error }));
    if (units.length > 1) {
      const row = writer.namedBy(error);
      const named = row ? units.findIndex((at) => this.#order.rows[at] === row) : -1;
      return search.failed(units.length, named < 0 ? undefined : named);
    }

    const { code, constraint } = writer.explain(error);
    const alike = draft.suspects.filter(([, breach]) => breach.code === code);
    const exact = alike.filter(([, breach]) => breach.constraint === constraint);
    const [row, breach] = exact[0] ?? alike[0] ?? [];
    if (breach) causes.note(breach, true);
    else search.found();
    if (breach && this.#lacksOwnParent(error)) this.#brokenRings.add(units[0] as number);
    const members = draft.entries.map((entry) => entry.row);
    if (row && code === '23505') this.#duplicates.push(row);
    else for (const { n } of this.#duplicates.splice(0)) this.#refused.delete(n);
    if (row || members.length === 1) return this.#refuse((row ?? members[0]) as Row, error);
    await this.#siftRing(draft.entries, error);
  }

  #lacksOwnParent({ code, constraint = '' }: CopyError): boolean {
    return code === '23503' && !!this.#merge.target.table.selfReferences?.includes(constraint);
  }

  async #refuse(row: Row, error: CopyError): Promise<void> {
    await this.#merge.causes.check(error, columnsOf(row));
    if (this.#lacksOwnParent(error) && !this.#isLast) this.#waiting.add(row);
    else this.#refused.set(row.n, { error });
  }

  /** Alone, each row of a ring lacks its parent. One that fails for another reason is what broke the ring. */
  async #siftRing(entries: readonly Entry[], error: CopyError): Promise<void> {
    const failures: [Row, CopyError][] = [];
    for (const entry of entries) {
      const outcome = await this.#merge.attempts.rehearse(() => this.#writeCarefully([entry]));
      if (outcome instanceof CopyError) failures.push([entry.row, outcome]);
    }
    const culprits = failures.filter(([, failure]) => !this.#lacksOwnParent(failure));
    if (culprits.length > 0 || (failures.length > 0 && this.#lacksOwnParent(error))) {
      for (const [row, failure] of culprits.length > 0 ? culprits : failures) await this.#refuse(row, failure);
    } else {
      await this.#refuse(this.#merge.writer.namedBy(error) ?? (entries.at(-1) as Entry).row, error);
    }
  }
}
