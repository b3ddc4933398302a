// The table that rows are merged into, with what follows from its rules and from `onConflict`.
import { CopyError, quoted } from '../../../base/error.js';
import { findColumn, storedRowsSql, type Table, type TargetColumn } from '../../catalog/table.js';
import { confinementOf } from '../../confinement.js';
import { identifier, identifiers } from '../../sql.js';
import { conditionsSql } from '../../where.js';
import type { LoadContext } from '../context.js';
import type { Key, Rules } from './rules.js';

/** Bits of pg_trigger's tgtype. */
const [FOR_EACH_ROW, BEFORE, ON_INSERT, ON_UPDATE] = [1, 2, 4, 16];

const sameNames = (a: readonly string[], b: readonly string[]) =>
  a.every((name) => b.includes(name)) && b.every((name) => a.includes(name));

export class Target {
  readonly table: Table;
  readonly action: 'ignore' | 'update' | undefined;
  /** The columns of `onConflict`. Empty if a conflict on any key is ignored. */
  readonly keyColumns: readonly string[];
  readonly match: readonly string[];
  readonly skipsUnchanged: boolean;
  /** The index on `keyColumns`, which PostgreSQL calls the arbiter. */
  readonly arbiter: Key | undefined;
  /** Something runs when a row is inserted, or when one is updated. A view hides its table's triggers, so we assume it. */
  readonly reactsToInsert: boolean;
  readonly reactsToUpdate: boolean;
  /** A row may be changed or dropped before the table's rules see it. */
  readonly changesNewRows: boolean;
  readonly changesRows: boolean;

  constructor(
    readonly context: LoadContext,
    readonly rules: Rules,
  ) {
    const { table, options } = context;
    const { onConflict } = options;
    this.table = table;
    this.action = onConflict?.action;
    this.keyColumns = onConflict ? (onConflict.keys ?? table.primaryKey ?? []) : [];
    this.match = this.updates ? (onConflict?.match ?? []) : [];
    this.skipsUnchanged = this.updates && !!onConflict?.skipUnchanged;
    for (const name of [...this.keyColumns, ...(onConflict?.match ?? [])]) this.column(name);
    this.arbiter = this.#findArbiter();

    const fires = (bits: number) => rules.rewritten || rules.triggers.some((type) => (type & bits) === bits);
    this.reactsToInsert = fires(ON_INSERT);
    this.reactsToUpdate = this.updates && fires(ON_UPDATE);
    this.changesNewRows = fires(FOR_EACH_ROW | BEFORE | ON_INSERT);
    this.changesRows = this.changesNewRows || (this.updates && fires(FOR_EACH_ROW | BEFORE | ON_UPDATE));
  }

  #findArbiter(): Key | undefined {
    const { table, keyColumns } = this;
    if (keyColumns.length > 0 && table.kind === 'v') {
      const [columns, parts] = [
        [...keyColumns],
        keyColumns.map((name) => ({ sql: `(${identifier(name)})`, equals: '=' })),
      ];
      return { name: '', columns, reads: columns, parts, predicate: null, nullsEqual: false, deferrable: false };
    }
    const fitting = this.rules.keys.filter(({ columns }) => columns && sameNames(columns, keyColumns));
    const key = fitting.find(({ parts }) => parts) ?? fitting[0];
    if (!this.updates || (key?.parts && !key.deferrable)) return key;
    // New rows go by a plain INSERT, so the server might never say any of this.
    const name = quoted(table.name);
    if (keyColumns.length === 0)
      throw new CopyError(`the table ${name} has no primary key: give onConflict.keys`, { code: '42P10' });
    if (key?.parts)
      throw new CopyError(`onConflict cannot use the deferrable key ${quoted(key.name)}`, { code: '55000' });
    throw new CopyError(`the table ${name} has no unique key on exactly ${identifiers(keyColumns)}`, { code: '42P10' });
  }

  get updates(): boolean {
    return this.action === 'update';
  }

  get stops(): boolean {
    return this.context.options.onError !== 'reject';
  }

  get storedSql(): string {
    return storedRowsSql(this.table);
  }

  /** Whether a stored row shows which transaction wrote it. */
  get showsWriter(): boolean {
    const { readable, kind, extension } = this.table;
    return readable && kind !== 'v' && !extension;
  }

  /** Whether one UPDATE of rows with different keys does what each would in turn, so that they need no judging first. */
  get updatesBlindly(): boolean {
    const { table, rules } = this;
    const isPlain = table.kind === 'r' && this.showsWriter && !table.rowSecurity && !table.selfReferences;
    return isPlain && rules.keys.length === 1 && !this.skipsUnchanged && !this.reactsToInsert && !this.reactsToUpdate;
  }

  column(name: string): TargetColumn {
    return findColumn(this.table.columns, name);
  }

  /** A test that a stored row is one that a grant lets its caller change, if not all are. */
  confinedSql(prefix: string): string[] {
    const conditions = conditionsSql(this.table, confinementOf(this.context.options)?.rows, prefix);
    return conditions.length > 0 ? [`(${conditions.join(' AND ')}) IS TRUE`] : [];
  }

  /** The column that a constraint is about, if it reads only one besides those of `set`. */
  columnUnder(constraint: string | undefined): string | undefined {
    const { checks, keys, foreignKeys } = this.rules;
    const isIt = ({ name }: { name: string | null }) => name === constraint;
    const reads =
      (checks.find(isIt) ?? keys.find(isIt))?.reads ?? foreignKeys.find(isIt)?.parts.map(({ column }) => column);
    const own = reads?.filter((name) => name === null || !Object.hasOwn(this.context.options.set ?? {}, name));
    return (own?.length === 1 && own[0]) || undefined;
  }

  /** Whether a conflict on this key is resolved, and so is no fault. */
  resolves(key: Key): boolean {
    return key === this.arbiter || (this.action === 'ignore' && this.keyColumns.length === 0);
  }

  /** Whether the source has the columns that pick the stored row. It cannot have generated ones. */
  isIdentifiedBy(supplied: readonly TargetColumn[]): boolean {
    const lacking = [...this.keyColumns, ...this.match]
      .map((name) => this.column(name))
      .filter((column) => !supplied.includes(column));
    const { name } = lacking.find(({ generated }) => !generated) ?? {};
    if (name === undefined) return lacking.length === 0;
    throw new CopyError(`onConflict needs the column ${quoted(name)}, which the source does not supply`, {
      code: 'INVALID_OPTION',
      column: name,
    });
  }

  /** What an update sets. Keys are set only if nothing else is, so that the row still counts as updated. */
  assigned(supplied: readonly TargetColumn[]): TargetColumn[] {
    const settable = this.updates ? supplied.filter(({ alwaysIdentity }) => !alwaysIdentity) : [];
    const others = settable.filter(({ name }) => !this.keyColumns.includes(name));
    return others.length > 0 ? others : settable;
  }

  omitted(supplied: readonly TargetColumn[]): TargetColumn[] {
    const given = new Set(supplied);
    return this.table.columns.filter((column) => !column.generated && !given.has(column));
  }

  /** The server judges the row that an INSERT proposes, defaults and all, before it looks for a conflict. */
  mayRefuseProposal(supplied: readonly TargetColumn[]): boolean {
    const { notNull, consulted } = this.rules;
    const isJudged = ({ name, hasDefault, typeOid, baseOid }: TargetColumn) =>
      (notNull.includes(name) && !hasDefault) || consulted.includes(name) || typeOid !== baseOid;
    // A view shows nothing of its table's constraints.
    return this.table.kind === 'v' || this.omitted(supplied).some(isJudged);
  }

  /** Whether the server makes up a value of this key for each row, so that no row of the source can break it. */
  generates({ columns }: Key, supplied: readonly TargetColumn[]): boolean {
    const isDrawn = ({ name, sequence }: TargetColumn) =>
      sequence ||
      this.rules.defaults.some(([column, sql]) => column === name && /^(nextval|gen_random_uuid|uuidv\d)\(/.test(sql));
    return this.omitted(supplied).some((column) => columns?.includes(column.name) && isDrawn(column));
  }
}
