// The table that a stage is applied to: its constraints, and what follows from them and from `onConflict`.
import { CopyError, invalidOption, quoted } from '../../../base/error.js';
import { textOfValue } from '../../../drivers/parameters.js';
import { findColumn, storedRowsSql, type Table, type TargetColumn } from '../../catalog/table.js';
import { restrictionsOf } from '../../restrictions.js';
import { identifier, identifiers, literal } from '../../sql.js';
import { conditionsSql } from '../../where.js';
import type { LoadContext } from '../context.js';
import type { OnConflict } from '../options.js';
import { ormOf } from '../orm.js';
import type { ColumnFacts, Constraints, ForeignKey, Key } from './constraints.js';

/** Bits of pg_trigger's tgtype. */
const FOR_EACH_ROW = 1;
const BEFORE = 2;
const ON_INSERT = 4;
const ON_UPDATE = 16;
const BEFORE_ROW = BEFORE | FOR_EACH_ROW;

const isOn = ({ parts }: Key, names: readonly string[]) =>
  parts.every(({ column }) => column !== null && names.includes(column)) &&
  names.every((name) => parts.some(({ column }) => column === name));

/** Whether an expression, as the server prints it, may read a column. */
const mentions = (sql: string, name: string) =>
  sql.includes(identifier(name)) || (/^\w+$/.test(name) && new RegExp(`\\b${name}\\b`).test(sql));

/** A view does not show its table's indexes. ON CONFLICT will say whether it has this one. */
const assumedKey = (names: readonly string[]): Key => ({
  name: '',
  parts: names.map((column) => ({ sql: `(${identifiers([column])})`, column, equals: '=', joinable: true })),
  reads: [...names],
  predicate: null,
  exclusion: false,
  valid: true,
  nullsEqual: false,
  deferrable: false,
});

/** The index that says which stored row a row means. There is none if a conflict on any key is to be ignored. */
function findArbiter(table: Table, all: readonly Key[], { action, keys, index }: OnConflict, isSync: boolean) {
  const name = quoted(table.name);
  const names = keys ?? table.primaryKey ?? [];
  const noKey = (message: string, hint?: string) => new CopyError(message, { code: '42P10', hint });
  for (const column of names) findColumn(table.columns, column);
  if (index === undefined && names.length === 0) {
    if (action === 'ignore' && !isSync) return undefined;
    throw noKey(`the table ${name} has no primary key: give onConflict.keys`);
  }
  if (index === undefined && table.kind === 'v') return assumedKey(names);

  const fitting = all.filter((key) => key.valid && (index === undefined ? isOn(key, names) : key.name === index));
  const whole = fitting.filter(({ predicate }) => predicate === null);
  if (whole.length === 0 && fitting.length > 1) {
    const hint = `Set onConflict.index to one of ${identifiers(fitting.map((key) => key.name))}.`;
    throw noKey(`the table ${name} has several partial indexes on ${identifiers(names)}`, hint);
  }
  const key = whole.find(({ exclusion, deferrable }) => !exclusion && !deferrable) ?? whole[0] ?? fitting[0];
  if (!key && index !== undefined) throw noKey(`the table ${name} has no unique index named ${quoted(index)}`);
  if (!key || (key.exclusion && action === 'update'))
    throw noKey(`the table ${name} has no unique key on exactly ${identifiers(key?.reads ?? names)}`);
  if (key.deferrable)
    throw new CopyError(`onConflict cannot use the deferrable key ${quoted(key.name)}`, { code: '55000' });
  return key;
}

export class Target {
  readonly table: Table;
  readonly conflict: Partial<OnConflict>;
  /** The index that `onConflict` matches rows by, which PostgreSQL calls the arbiter. */
  readonly arbiter: Key | undefined;
  readonly match: readonly string[];
  /** Something runs when a row is inserted, or when one is updated. A view hides its table's triggers, so we assume it. */
  readonly reactsToInsert: boolean;
  readonly reactsToUpdate: boolean;
  /** A row may be changed or dropped before the table's constraints see it. */
  readonly changesNewRows: boolean;
  readonly changesRows: boolean;
  readonly mayChangeKey: boolean;
  /** The columns whose default may fail a new row. */
  readonly tested: TargetColumn[];
  /** What an ORM has each update store, as SQL, where the row does not set the column. */
  readonly onUpdate = new Map<TargetColumn, string>();
  /** join-method.ts sets this. */
  avoidsLoops = false;
  readonly #facts: Map<string, ColumnFacts>;
  readonly #places: Map<string, number>;
  readonly #prefix: string;

  constructor(
    readonly context: LoadContext,
    readonly constraints: Constraints,
  ) {
    const { table, options } = context;
    const { onConflict } = options;
    this.table = table;
    this.conflict = onConflict ?? {};
    this.#facts = new Map(constraints.columns.map((facts) => [facts.name, facts]));
    this.#places = new Map(table.columns.map(({ name }, place) => [name, place]));
    for (const part of constraints.keys.flatMap(({ parts }) => parts))
      part.cast = part.column === null ? '' : this.#castOf(part.column);
    this.arbiter = onConflict && findArbiter(table, constraints.keys, onConflict, !!options.deleteMissing);
    this.match = this.updates ? (onConflict?.match ?? []) : [];
    const { match = [], update = [], keep = [], ifNewer } = this.conflict;
    for (const name of [...match, ...update, ...keep, ...(ifNewer ? [ifNewer] : [])]) this.column(name);
    for (const [name, made] of ormOf(options)?.onUpdate ?? []) {
      const column = this.column(name);
      const text = 'value' in made ? textOfValue(made.value, column.type, `column ${quoted(name)}`, name) : null;
      const sql = 'sql' in made ? `(${made.sql})::${column.baseTypeSql}` : text === null ? 'NULL' : literal(text);
      this.onUpdate.set(column, sql);
    }

    const fires = (bits: number) =>
      constraints.rewritten || constraints.triggers.some(({ type }) => (type & bits) === bits);
    this.reactsToInsert = fires(ON_INSERT);
    this.reactsToUpdate = this.updates && fires(ON_UPDATE);
    this.changesNewRows = fires(BEFORE_ROW | ON_INSERT);
    this.changesRows = this.changesNewRows || (this.updates && fires(BEFORE_ROW | ON_UPDATE));
    this.tested = table.columns.filter((column) => !column.generated && this.#isTested(column));
    this.mayChangeKey = this.#findsKeyChange();

    let prefix = '_';
    for (let tries = 0; table.columns.some(({ name }) => name.startsWith(prefix)); tries++) prefix = `_${tries}_`;
    this.#prefix = prefix;
  }

  get updates(): boolean {
    return this.conflict.action === 'update';
  }

  get stops(): boolean {
    return this.context.options.onError !== 'reject';
  }

  get isSync(): boolean {
    return !!this.context.options.deleteMissing;
  }

  /** Whether the write must report which stored rows conflicted. A sync needs that where a trigger may change the key. */
  get tracksConflicts(): boolean {
    return this.isSync && this.mayChangeKey && !this.arbiter?.exclusion;
  }

  /** Whether only the write can tell which rows change nothing, since a trigger comes first. */
  get listsPassedRows(): boolean {
    return this.tracksConflicts || (this.changesNewRows && !!(this.conflict.skipUnchanged || this.conflict.ifNewer));
  }

  /** The columns that `onChange` gives as a row's key. */
  get keyNames(): readonly string[] {
    return this.arbiter ? this.#keyColumns(this.arbiter) : (this.table.primaryKey ?? []);
  }

  get storedSql(): string {
    return storedRowsSql(this.table);
  }

  /** Citus joins no temporary table to a distributed one. */
  get mayUseTemp(): boolean {
    return this.constraints.mayUseTemp && this.table.extension !== 'citus';
  }

  /** Whether only constraints look at a written row, and nothing need come back for it. COPY can then write new rows. */
  get takesCopy(): boolean {
    const { rowSecurity, selfReferences, seesStatements, extension } = this.table;
    const { returning, onChange, lookup = {} } = this.context.options;
    if (rowSecurity || selfReferences || seesStatements || extension === 'citus' || this.hasTriggers) return false;
    return !returning && !onChange && Object.keys(lookup).length === 0 && (!this.updates || this.showsWriter);
  }

  get hasTriggers(): boolean {
    return this.reactsToInsert || this.reactsToUpdate;
  }

  /** Whether a stored row shows which transaction wrote it. */
  get showsWriter(): boolean {
    const { readable, kind, extension } = this.table;
    return readable && kind !== 'v' && !extension;
  }

  /** The keys that a row can break. */
  get otherKeys(): Key[] {
    return this.constraints.keys.filter((key) => key !== this.arbiter);
  }

  get selfReferences(): ForeignKey[] {
    return this.constraints.foreignKeys.filter(({ toItself }) => toItself);
  }

  /** Whether an INSERT trigger may give a row another key. Only a body that cannot assign to the key is believed. */
  #findsKeyChange(): boolean {
    const bits = BEFORE_ROW | ON_INSERT;
    const assignsWholeRow = /\bnew\s*:?=|\binto\s+(strict\s+)?new\b|\breturn\s+(?!(new|null)\s*;)/i;
    return this.constraints.triggers.some(({ type, source }) => {
      if ((type & bits) !== bits) return false;
      const words = source?.toLowerCase().replace(/\\\d{3}/g, ' ') ?? '';
      const isNamed = (name: string) =>
        /^\w+$/.test(name) ? new RegExp(`\\b${name}\\b`, 'i').test(words) : words.includes(name.toLowerCase());
      return source === null || assignsWholeRow.test(source) || !!this.arbiter?.reads.some(isNamed);
    });
  }

  /** An enum's operators do not take a domain over it. */
  #castOf(name: string): string {
    const column = this.table.columns[this.placeOf(name)];
    return column?.category === 'E' && column.typeOid !== column.baseOid ? `::${column.baseTypeSql}` : '';
  }

  /** Whether a row can be looked up in the key's index. */
  canProbe({ parts, exclusion }: Key): boolean {
    const { rowSecurity, extension } = this.table;
    if (this.avoidsLoops || exclusion || extension === 'citus') return false;
    return !rowSecurity || parts.every(({ column, leakproof }) => column !== null && leakproof);
  }

  /** A name for a column of our own queries, which no column of the table has. */
  own(name: string): string {
    return this.#prefix + name;
  }

  placeOf(name: string): number {
    return this.#places.get(name) as number;
  }

  column(name: string): TargetColumn {
    return this.table.columns[this.placeOf(name)] ?? findColumn(this.table.columns, name);
  }

  /** What the catalog says of a column. A snapshot taken before the column was added has no entry for it. */
  facts({ name, baseTypeSql }: TargetColumn): Pick<ColumnFacts, 'storedType'> & Partial<ColumnFacts> {
    return this.#facts.get(name) ?? { storedType: baseTypeSql };
  }

  /** Whether only a statement that leaves the column out can give it its default. */
  hidesDefault(column: TargetColumn): boolean {
    return this.table.kind === 'v' || (column.hasDefault && !this.facts(column).expression);
  }

  /** The conditions for a stored row that a grant lets its caller change. */
  confinedSql(prefix: string): string[] {
    return conditionsSql(this.table, restrictionsOf(this.context.options)?.rows, prefix);
  }

  /** The conditions of `match`. Each function gives a column's value on its side. */
  matchesSql(stored: (name: string) => string, source: (name: string) => string): string[] {
    return this.match.map((name) => `${stored(name)}${this.#castOf(name)} IS NOT DISTINCT FROM ${source(name)}`);
  }

  isNewerSql(stored: (name: string) => string, source: (name: string) => string): string {
    const { ifNewer } = this.conflict;
    return ifNewer
      ? `(${stored(ifNewer)} IS NULL OR ${source(ifNewer)} > ${stored(ifNewer)}${this.#castOf(ifNewer)})`
      : 'true';
  }

  /** The ordinary columns that these are, or are generated from. */
  inputsOf(names: readonly string[]): TargetColumn[] {
    const inputs = names.flatMap((name) => {
      const column = this.column(name);
      if (!column.generated) return column;
      return this.table.columns.filter(
        (other) => !other.generated && mentions(this.facts(column).expression ?? '', other.name),
      );
    });
    return [...new Set(inputs)];
  }

  /** The column that a constraint is about, if it reads only one besides those of `set`. */
  columnUnder(constraint: string | undefined): string | undefined {
    const { checks, keys, foreignKeys } = this.constraints;
    const isIt = ({ name }: { name: string | null }) => name === constraint;
    const reads =
      (checks.find(isIt) ?? keys.find(isIt))?.reads ?? foreignKeys.find(isIt)?.parts.map(({ column }) => column);
    const own = reads?.filter((name) => name === null || !Object.hasOwn(this.context.options.set ?? {}, name));
    return (own?.length === 1 && own[0]) || undefined;
  }

  /** Whether a conflict on this key only skips the row. */
  ignores(key: Key): boolean {
    return this.conflict.action === 'ignore' && (!this.arbiter || key === this.arbiter);
  }

  /** The columns of a key, without those that only its predicate reads. */
  #keyColumns({ reads, parts }: Key): string[] {
    return reads.filter((name) =>
      parts.some(({ column, sql }) => (column === null ? mentions(sql, name) : column === name)),
    );
  }

  /** The columns without which a row cannot say which stored row it means. */
  get identifying(): string[] {
    const { arbiter, match } = this;
    if (!arbiter || !(this.updates || this.isSync)) return [];
    return [...this.#keyColumns(arbiter), ...match].filter((name) => !this.column(name).generated);
  }

  /** For a source whose rows all have the same columns. */
  checkSupplied(supplied: readonly string[]): void {
    const { update = [], ifNewer } = this.conflict;
    const column = [...this.identifying, ...update, ...(ifNewer ? [ifNewer] : [])].find(
      (name) => !supplied.includes(name),
    );
    if (column === undefined) return;
    throw Object.assign(
      invalidOption(`onConflict needs the column ${quoted(column)}, which the source does not supply`),
      {
        column,
      },
    );
  }

  /** Whether an update sets the column, in a row that supplies it. */
  assigns({ name, alwaysIdentity }: TargetColumn): boolean {
    const { update, keep = [] } = this.conflict;
    if (!this.updates || keep.includes(name)) return false;
    if (update) return update.includes(name);
    const isKey = this.table.primaryKey?.includes(name) || this.arbiter?.parts.some(({ column }) => column === name);
    return !alwaysIdentity && !isKey;
  }

  #isTested(column: TargetColumn): boolean {
    const { required, consulted } = this.facts(column);
    return (required && !column.hasDefault) || consulted || column.typeOid !== column.baseOid;
  }

  /** Whether the server makes up a value of this key for each row, so that no row of the source can break it. */
  generates({ parts }: Key, isSupplied: (column: TargetColumn) => boolean): boolean {
    return parts.some(({ column: name }) => {
      const column = name === null ? undefined : this.column(name);
      if (!column || isSupplied(column)) return false;
      return !!column.sequence || /^(nextval|gen_random_uuid|uuidv\d)\(/.test(this.facts(column).expression ?? '');
    });
  }
}
