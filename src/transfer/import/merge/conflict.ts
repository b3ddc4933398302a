// What `onConflict` means for one table.
import { CopyError, quoted } from '../../../base/error.js';
import { findColumn, type TableColumn } from '../../catalog/table.js';
import type { LoadContext } from '../context.js';
import type { OnConflict } from '../options.js';

interface UpdateFacts {
  /** Columns that are NOT NULL, if only in a partition. */
  notNull: string[];
  /** Columns that a check, a policy or a generated column reads. */
  consulted: string[];
  /** The keys of the unique and exclusion indexes. */
  indexes: { columns: string[]; nullsEqual: boolean }[];
  /** For each column under whose collation different strings can be equal, that collation. */
  collations: [column: string, collation: string][];
  /** For each column whose unique index compares by an operator outside pg_catalog, that operator. */
  operators: [column: string, operator: string][];
  /** A BEFORE trigger may change a row's key. */
  changesRows: boolean;
}

const NO_FACTS: UpdateFacts = {
  notNull: [],
  consulted: [],
  indexes: [],
  collations: [],
  operators: [],
  changesRows: false,
};

// The lowest three bits of tgtype are ROW, BEFORE and INSERT. A B-tree's third strategy is equality.
const FACTS_SQL = `
SELECT pg_catalog.row_to_json(facts) FROM (SELECT
  ARRAY(SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = ANY (tree) AND attnum > 0 AND attnotnull) AS "notNull",
  ARRAY(SELECT attname FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_depend ON refobjid = attrelid AND refobjsubid = attnum
    WHERE attrelid = ANY (tree) AND refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass AND deptype = 'n' AND (
      classid = 'pg_catalog.pg_attrdef'::pg_catalog.regclass
      OR classid = 'pg_catalog.pg_policy'::pg_catalog.regclass AND pg_catalog.row_security_active(attrelid))
    UNION SELECT attname FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_constraint ON conrelid = attrelid
    WHERE attrelid = ANY (tree) AND contype = 'c' AND (attnum = ANY (conkey) OR 0 = ANY (conkey))) AS consulted,
  ARRAY(SELECT pg_catalog.json_build_object('nullsEqual', indnullsnotdistinct, 'columns', ARRAY(
      SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1])))
    FROM pg_catalog.pg_index WHERE indrelid = $1::pg_catalog.regclass AND (indisunique OR indisexclusion)) AS indexes,
  ARRAY(SELECT pg_catalog.json_build_array(attname, attcollation::pg_catalog.regcollation)
    FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_collation c ON c.oid = attcollation
    WHERE attrelid = $1::pg_catalog.regclass AND NOT collisdeterministic) AS collations,
  ARRAY(SELECT pg_catalog.json_build_array(attname, pg_catalog.format('OPERATOR(%s.%s)', oprnamespace::pg_catalog.regnamespace, oprname))
    FROM pg_catalog.pg_index, pg_catalog.generate_series(0, indnkeyatts - 1) place, pg_catalog.pg_attribute, pg_catalog.pg_opclass c,
      pg_catalog.pg_amop, pg_catalog.pg_operator o
    WHERE indrelid = $1::pg_catalog.regclass AND indisunique AND attrelid = indrelid AND attnum = indkey[place] AND c.oid = indclass[place]
      AND amopfamily = opcfamily AND amoplefttype = opcintype AND amoprighttype = opcintype AND amopstrategy = 3 AND o.oid = amopopr
      AND oprname = '=' AND oprnamespace <> 'pg_catalog'::pg_catalog.regnamespace
      AND pg_catalog.has_schema_privilege(oprnamespace, 'USAGE')) AS operators,
  EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = ANY (tree) AND tgtype & 7 = 7) AS "changesRows"
FROM (SELECT ARRAY(SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_tree($1::pg_catalog.regclass))
  || $1::pg_catalog.regclass::pg_catalog.oid AS tree OFFSET 0) parts) facts`;

export class Conflict {
  readonly updates: boolean;
  /** Empty if a conflict on any key is ignored. */
  readonly keys: readonly string[];
  readonly match: readonly string[];
  readonly #context: LoadContext;
  #facts = NO_FACTS;

  private constructor(context: LoadContext, { action, keys, match = [] }: OnConflict) {
    const { table } = context;
    this.#context = context;
    this.updates = action === 'update';
    this.keys = keys ?? table.primaryKey ?? [];
    this.match = match;
    for (const name of [...this.keys, ...match]) findColumn(table.columns, name);
    if (this.updates && this.keys.length === 0)
      throw new CopyError(`the table ${quoted(table.name)} has no primary key: give onConflict.keys`, {
        code: '42P10',
      });
  }

  static async read(context: LoadContext): Promise<Conflict | undefined> {
    const { lease, table, options } = context;
    if (!options.onConflict) return undefined;
    const conflict = new Conflict(context, options.onConflict);
    if (!conflict.updates) return conflict;
    const { rows } = await lease.wait(lease.driver.query(FACTS_SQL, [table.sql]));
    conflict.#facts = JSON.parse(rows[0]?.[0] as string);
    return conflict;
  }

  /** Whether the key is UNIQUE NULLS NOT DISTINCT. */
  get nullsEqual(): boolean {
    const isKey = (columns: string[]) =>
      columns.length === this.keys.length && this.keys.every((key) => columns.includes(key));
    return this.#facts.indexes.some(({ columns, nullsEqual }) => nullsEqual && isKey(columns));
  }

  collationOf(name: string): string | undefined {
    return this.#facts.collations.find(([column]) => column === name)?.[1];
  }

  /** An extension's own may be off the search path, where a plain = would fail, or compare citext as text. */
  equalsOf(name: string): string {
    return this.#facts.operators.find(([column]) => column === name)?.[1] ?? '=';
  }

  /** Whether the source has the columns that pick the stored row. It cannot have generated ones. */
  isIdentifiedBy(supplied: readonly TableColumn[]): boolean {
    const lacking = [...this.keys, ...this.match]
      .map((name) => findColumn(this.#context.table.columns, name))
      .filter((column) => !supplied.includes(column));
    const { name } = lacking.find(({ generated }) => !generated) ?? {};
    if (name === undefined) return lacking.length === 0;
    throw new CopyError(`onConflict needs the column ${quoted(name)}, which the source does not supply`, {
      code: 'INVALID_OPTION',
      column: name,
    });
  }

  /** The server judges the row that an INSERT proposes, defaults and all, before it looks for a conflict. */
  mayRefuseProposal(supplied: readonly TableColumn[]): boolean {
    const { table } = this.#context;
    const { notNull, consulted } = this.#facts;
    const isJudged = ({ name, hasDefault, typeOid, baseOid }: TableColumn) =>
      (notNull.includes(name) && !hasDefault) || consulted.includes(name) || typeOid !== baseOid;
    // A view shows nothing of its table's constraints.
    if (table.kind === 'v') return true;
    return table.columns.some((column) => !column.generated && !supplied.includes(column) && isJudged(column));
  }

  /** Whether a row's key, as it is stored, could differ from the one that was read. */
  keysMayChange(supplied: readonly TableColumn[]): boolean {
    if (this.#facts.changesRows || this.#context.table.kind === 'v' || !this.isIdentifiedBy(supplied)) return true;
    // An array is rounded to its modifier only then.
    return this.keys.some((name) => findColumn(supplied, name).type.array);
  }

  /** Whether rows that are good one after another could fail in one statement. */
  mayClash(supplied: readonly TableColumn[]): boolean {
    if (!this.updates) return false;
    // An UPDATE keeps to no order, and one row may free a value of another key for the next.
    return this.keysMayChange(supplied) || (this.#facts.indexes.length > 1 && this.mayRefuseProposal(supplied));
  }
}
