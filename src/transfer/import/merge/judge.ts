// Asks the server which rows of a segment break which of the table's rules, with one query for each
// rule. What cannot be asked is left out, and the findings say so: the write is the last word.
import { CopyError } from '../../../base/error.js';
import type { TargetColumn } from '../../catalog/table.js';
import { identifier, identifiers } from '../../sql.js';
import { inOrder } from '../../transaction.js';
import type { Attempts } from './attempts.js';
import {
  type Breach,
  ELSEWHERE,
  type Findings,
  type KeyFindings,
  type Kin,
  NONE,
  type ParentFindings,
  type Stored,
  THEIRS,
  type UpdateFindings,
} from './findings.js';
import { Query } from './query.js';
import * as questions from './questions.js';
import type { Check, ForeignKey, Key } from './rules.js';
import { columnsOf, type Row, type Segment } from './segment.js';
import type { Target } from './target.js';

const { readNumbers, OURS, SAME, MISMATCH, STATES } = questions;

const UNCHANGED: Stored = { ...THEIRS, same: true };

type Answer = (string | null)[];

export const mismatchReason = ({ match }: Target): string =>
  match.length > 0 ? `the key is taken by a row with another value of ${match.join(', ')}` : 'the key is taken';

/** Whether the writer goes straight to a stored row. A trigger could skip the row, and a moved one would look the same. */
const usesCtids = (target: Target) => target.showsWriter && target.table.kind === 'r' && !target.reactsToUpdate;

export class Judge {
  /** The error of the first question that failed. A value that its type refuses has that effect. */
  failure: CopyError | undefined;
  /** An update's keys could not be looked up. */
  lacksKeys = false;
  readonly #target: Target;
  readonly #attempts: Attempts;
  readonly #segment: Segment;
  readonly #rows: readonly Row[];
  readonly #ownIds: string;
  /** Whether what we find of a row's values holds, and what we find of its keys. */
  readonly #sureOfValues: boolean;
  readonly #sureOfKeys: boolean;
  #knowsKeys = true;
  #knowsRules: boolean;

  /** `rows` are those of the segment to ask about. */
  constructor(target: Target, attempts: Attempts, segment: Segment, rows: readonly Row[], ownIds: string) {
    const { table, rules } = target;
    this.#target = target;
    this.#attempts = attempts;
    this.#segment = segment;
    this.#rows = rows;
    this.#ownIds = ownIds;
    this.#sureOfValues = !target.changesRows;
    this.#sureOfKeys = !target.reactsToInsert && !target.reactsToUpdate && !table.rowSecurity;
    const isUntested = ({ name, generated, notNull }: TargetColumn) =>
      generated || (!notNull && rules.notNull.includes(name));
    this.#knowsRules =
      this.#sureOfKeys && !rules.unlisted && segment.groups.length === 1 && !table.columns.some(isUntested);
  }

  get #supplied(): TargetColumn[] {
    return columnsOf(this.#rows[0] as Row);
  }

  get #relation(): string {
    return `"${this.#target.table.name}"`;
  }

  #has(names: readonly (string | null)[]): boolean {
    return names.every((name) => name !== null && this.#segment.canSendAll(this.#target.column(name)));
  }

  #breach(breach: Breach): Breach {
    if (!breach.sure) this.#knowsRules = false;
    return breach;
  }

  /** In the caller's transaction, a deferrable key may be waiting for their COMMIT. */
  #isDue({ deferrable }: Key | ForeignKey): boolean {
    return !deferrable || !(this.#target.context.nested || this.#target.stops);
  }

  async #ask(build: (query: Query) => string): Promise<Answer | undefined> {
    const query = new Query(this.#target, this.#segment);
    const answer = await this.#attempts.ask(build(query), query.parameters);
    if (!(answer instanceof CopyError)) return answer.rows[0];
    this.failure ??= answer;
    this.#knowsRules = false;
    return undefined;
  }

  #list(fill: number): Int32Array {
    return new Int32Array(this.#segment.rows.length).fill(fill);
  }

  #findNulls(broken: Findings['broken'], brokenIfNew: Findings['broken']): void {
    const target = this.#target;
    const breachOf = ({ name }: TargetColumn) => ({
      code: '23502',
      column: name,
      reason: `null value in column "${name}" of relation ${this.#relation} violates not-null constraint`,
      sure: this.#sureOfValues,
    });
    for (const rows of this.#segment.group(this.#rows)) {
      const supplied = columnsOf(rows[0] as Row);
      for (const column of supplied.filter(({ notNull }) => notNull)) {
        const breach = breachOf(column);
        for (const { n } of this.#segment.nullsIn(rows, column)) if (!broken.has(n)) broken.set(n, breach);
      }
      const omitted = target.omitted(supplied);
      if (omitted.some(({ typeOid, baseOid }) => typeOid !== baseOid)) this.#knowsRules = false;
      const required = omitted.find(({ notNull, hasDefault }) => notNull && !hasDefault);
      const breach = required && breachOf(required);
      if (breach) for (const { n } of rows) brokenIfNew.set(n, breach);
    }
  }

  async #findFailedChecks(broken: Findings['broken']): Promise<void> {
    const { rules, table } = this.#target;
    const checks = rules.checks.filter(({ reads }) => this.#has(reads));
    if (checks.length < rules.checks.length) this.#knowsRules = false;
    if (checks.length === 0) return;
    const reasonFor = ({ name }: Check) => {
      if (name === null && table.kind === 'p') return `no partition of relation ${this.#relation} found for row`;
      const rule = name === null ? 'partition constraint' : `check constraint "${name}"`;
      return `new row for relation ${this.#relation} violates ${rule}`;
    };
    const breaches = checks.map((check) =>
      this.#breach({
        code: '23514',
        constraint: check.name ?? undefined,
        reason: reasonFor(check),
        sure: this.#sureOfValues && check.steady,
      }),
    );
    const [rows, failed] = ((await this.#ask((query) => questions.checksSql(query, this.#rows, checks))) ?? []).map(
      readNumbers,
    );
    rows?.forEach((n, at) => {
      if (!broken.has(n)) broken.set(n, breaches[failed?.[at] as number] as Breach);
    });
  }

  async #findRepeats(
    key: Key,
    also?: questions.Agreement,
  ): Promise<Pick<KeyFindings, 'first' | 'repeats'> | undefined> {
    const answer = await this.#ask((query) => questions.repeatsSql(query, this.#rows, key, also));
    if (!answer) return undefined;
    const [rows = [], firsts = []] = answer.map(readNumbers);
    const first = this.#list(0);
    for (let n = 0; n < first.length; n++) first[n] = n;
    rows.forEach((n, at) => {
      first[n] = firsts[at] as number;
    });
    return { first, repeats: rows.length > 0 };
  }

  #duplicate(key: Key): Breach {
    return this.#breach({
      code: '23505',
      constraint: key.name,
      reason: `duplicate key value violates unique constraint "${key.name}"`,
      sure: this.#sureOfKeys && this.#isDue(key),
    });
  }

  /** The stored row of each row that has one. The writer asks this again for a key that it has since written. */
  async findStored(identities = false): Promise<(Stored | undefined)[] | undefined> {
    const target = this.#target;
    const stored: (Stored | undefined)[] = [];
    const asked = this.#segment.group(this.#rows).map(async (rows) => {
      const assigned = target.assigned(columnsOf(rows[0] as Row));
      const question = { ownIds: this.#ownIds, assigned, ctids: usesCtids(target), identities };
      const answer = await this.#ask((query) => questions.storedSql(query, rows, question));
      const ctids = answer?.[1]?.match(/\(.*?\)/g) ?? [];
      const names: string[] = JSON.parse(answer?.[2] ?? '[]');
      let changed = 0;
      readNumbers(answer?.[0]).forEach((state, at) => {
        const same = (state & SAME) > 0;
        // Most rows of a sync are unchanged, and these need no object each.
        stored[Math.floor(state / STATES)] =
          state % STATES === SAME && !identities
            ? UNCHANGED
            : {
                ours: (state & OURS) > 0,
                same,
                mismatch: (state & MISMATCH) > 0,
                ctid: same ? undefined : ctids[changed++],
                identity: names[at],
              };
      });
      return !!answer;
    });
    return (await inOrder(asked)).every(Boolean) ? stored : undefined;
  }

  async #findUpdates(identities: boolean): Promise<UpdateFindings | undefined> {
    const target = this.#target;
    const arbiter = target.arbiter as Key;
    const [groups, stored] = await inOrder([this.#findRepeats(arbiter), this.findStored(identities)]);
    this.lacksKeys = !groups || !stored;
    if (!groups || !stored) return undefined;
    const agree = async (reads: readonly string[], values: readonly string[]) =>
      groups.repeats && reads.length > 0 ? (await this.#findRepeats(arbiter, { reads, values }))?.first : undefined;
    const compared = target.skipsUnchanged ? target.assigned(this.#supplied).map(({ name }) => name) : [];
    const [firstMatching, firstEqual] = await inOrder([
      agree(target.match, target.match.map(identifier)),
      agree(compared, [`pg_catalog.record_send(ROW(${identifiers(compared)}))`]),
    ]);
    return {
      key: { ...groups, breach: this.#duplicate(arbiter), resolved: true, holder: this.#list(NONE) },
      stored,
      mismatch: { code: '23505', reason: mismatchReason(target), sure: this.#sureOfKeys },
      firstMatching,
      firstEqual,
    };
  }

  async #findConflicts(key: Key, updates: Promise<UpdateFindings | undefined> | undefined): Promise<KeyFindings[]> {
    const target = this.#target;
    if (this.#segment.samples.every((row) => target.generates(key, columnsOf(row)))) return [];
    const askable = key.parts && this.#has(key.reads) && (!target.updates || updates);
    const [groups, holders, update] = await inOrder([
      askable && this.#findRepeats(key),
      askable && this.#ask((query) => questions.holdersSql(query, this.#rows, key, target.updates)),
      updates,
    ]);
    if (!groups || !holders) this.#knowsKeys = false;
    if (!groups) return [];

    const updaters = new Map<string | undefined, number>();
    const [held, holderNames] = holders || [];
    if (held) update?.stored.forEach((stored, n) => void updaters.set(stored?.identity, update.key.first[n] as number));
    const holder = this.#list(NONE);
    const identities: string[] = JSON.parse(holderNames ?? '[]');
    readNumbers(held).forEach((n, at) => {
      holder[n] = updaters.get(identities[at]) ?? ELSEWHERE;
    });
    return [{ ...groups, holder, breach: this.#duplicate(key), resolved: target.resolves(key) }];
  }

  async #findKin(key: ForeignKey): Promise<Kin | undefined> {
    const answer = await this.#ask((query) => questions.kinSql(query, this.#rows, key));
    if (!answer) return undefined;
    const [sides = [], firsts = []] = answer.map(readNumbers);
    const kin = { offers: this.#list(NONE), refers: this.#list(NONE) };
    sides.forEach((side, at) => {
      (side % 2 ? kin.refers : kin.offers)[side >> 1] = firsts[at] as number;
    });
    return kin;
  }

  async #findParents(key: ForeignKey): Promise<ParentFindings[]> {
    const target = this.#target;
    const columns = key.parts.map(({ column }) => target.column(column));
    if (
      !key.unusual &&
      columns.some((column) => !column.hasDefault && target.omitted(this.#supplied).includes(column))
    ) {
      // That column is NULL in a new row, but a stored row may have a value in it.
      if (this.#segment.groups.length === 1 && (!target.updates || columns.length === 1)) return [];
    }
    const isSent = (column: TargetColumn) => this.#segment.samples.some((row) => this.#segment.canSend(row, column));
    if (key.unusual || !columns.every(isSent)) {
      this.#knowsRules = false;
      return [];
    }
    const [answer, kin] = await inOrder([
      this.#ask((query) => questions.parentsSql(query, this.#rows, key)),
      key.toItself ? this.#findKin(key) : undefined,
    ]);
    // Where the role may not read the table, we still know which rows depend on others of the segment.
    const lacking = new Uint8Array(this.#segment.rows.length).map(
      (_, n) => +(!!answer || (kin?.refers[n] ?? NONE) !== NONE),
    );
    for (const list of answer ?? []) for (const n of readNumbers(list)) lacking[n] = 0;
    const seesAll =
      !!answer && !key.parentIsSecured && (!key.toItself || this.#has(key.parts.map((part) => part.parentColumn)));
    const breach = this.#breach({
      code: '23503',
      constraint: key.name,
      reason: `insert or update on table ${this.#relation} violates foreign key constraint "${key.name}"`,
      // An update that leaves the key as it was is not checked, which matters if old rows never were.
      sure: this.#sureOfKeys && seesAll && this.#isDue(key) && (key.validated || !target.updates),
    });
    return [{ breach, lacking, toItself: key.toItself, kin }];
  }

  /** All of the questions are sent before the first answer is awaited. */
  async find(): Promise<Findings> {
    const target = this.#target;
    const { rules } = target;
    const [broken, brokenIfNew] = [new Map(), new Map()];
    if (this.#rows.length === 0)
      return { broken, brokenIfNew, keys: [], parents: [], update: undefined, knowsKeys: true, knowsRules: false };
    this.#findNulls(broken, brokenIfNew);
    const others = rules.keys.filter((key) => !target.updates || key !== target.arbiter);
    const identified = target.updates && this.#segment.samples.every((row) => target.isIdentifiedBy(columnsOf(row)));
    const updates = identified ? this.#findUpdates(others.length > 0) : undefined;
    const [update, , keys, parents] = await inOrder([
      updates,
      this.#findFailedChecks(broken),
      inOrder(others.map((key) => this.#findConflicts(key, updates))).then((found) => found.flat()),
      inOrder(rules.foreignKeys.map((key) => this.#findParents(key))).then((found) => found.flat()),
    ]);

    const knowsKeys = this.#knowsKeys && !rules.unlisted && (!target.updates || !!update);
    // A conflict that we cannot see may excuse a row, or keep it from taking a value.
    if (!knowsKeys && target.action) for (const { breach } of [...keys, ...parents]) breach.sure = false;
    if (target.updates && !update) brokenIfNew.clear();
    const isReferenced = ({ name }: TargetColumn) =>
      rules.referenced.includes(name) && !target.keyColumns.includes(name);
    const knowsRules = this.#knowsRules && knowsKeys && !target.assigned(this.#supplied).some(isReferenced);
    return { broken, brokenIfNew, keys, parents, update, knowsKeys, knowsRules };
  }
}
