// Rows of a segment as a table in a query. Each column goes as one array parameter, which unlike a
// temporary table needs no privilege, and its values are read as COPY would read them:
//
//   (SELECT c0::bigint AS "id", c1::date AS "day", n AS pg_copy_wasm_n
//    FROM (SELECT unnest($1::int8[]) AS c0, unnest($2::text[]) AS c1, unnest($3::int4[]) AS n) sent)
import type { Kind } from '../../../core/kinds.js';
import type { Parameter } from '../../../drivers/driver.js';
import { isVectorKind, oidOf } from '../../../schema/types.js';
import type { TargetColumn } from '../../catalog/table.js';
import { identifier } from '../../sql.js';
import { type Row, type Segment, sentAs } from './segment.js';
import type { Target } from './target.js';

/** The columns that we add: a row's place in its segment, and the ctid of the stored row that it replaces. */
export const N = 'pg_copy_wasm_n';
export const CTID = 'pg_copy_wasm_ctid';

const REGCLASS_OID = 2205;

/** By OID, the input functions of the built-in types that take a modifier. */
const INPUT_FUNCTIONS: Record<number, string> = {
  1042: 'bpcharin',
  1043: 'varcharin',
  1083: 'time_in',
  1114: 'timestamp_in',
  1184: 'timestamptz_in',
  1186: 'interval_in',
  1266: 'timetz_in',
  1560: 'bit_in',
  1562: 'varbit_in',
  1700: 'numeric_in',
};

/**
 * A cast will not do for a type with a modifier: one to varchar(5) cuts the value, and one to the bare
 * type leaves keys unrounded and ignores an interval's fields. The core has seen to a binary value.
 */
export function castSql(value: string, sentAs: Kind, { type, baseOid, baseTypeSql, modifier }: TargetColumn): string {
  const cast = `${value}::${baseTypeSql}`;
  const text = `pg_catalog.textout(${value})`;
  if (sentAs !== 'text') return cast;
  // Its cast from text takes no OID.
  if (baseOid === REGCLASS_OID) return `pg_catalog.regclassin(${text})`;
  if (modifier < 0) return cast;
  if (!type.array) {
    const input = INPUT_FUNCTIONS[baseOid];
    return input ? `pg_catalog.${input}(${text}, 0, ${modifier})` : cast;
  }
  // array_in's result gets a type only by way of text, which could lose a time's zone. So it only checks,
  // except for intervals, where the modifier changes the reading.
  const { elementOid } = type.array;
  const array = `pg_catalog.array_in(${text}, ${elementOid}, ${modifier})`;
  if (elementOid === oidOf('interval')) return `${array}::pg_catalog.text::${baseTypeSql}`;
  return `CASE WHEN ${array} IS NOT NULL THEN ${cast} END`;
}

export const elementSql = (kind: Kind, { baseTypeSql }: TargetColumn): string =>
  isVectorKind({ kind }) ? baseTypeSql : `pg_catalog.${identifier(kind)}`;

export interface SourceExtras {
  /** Gives values exactly as the column would hold them: padded, rounded, and with its collation. */
  asStored?: boolean;
  numbered?: boolean;
  ctids?: readonly string[] | undefined;
}

/** Gathers the parameters of one statement while its text is put together. */
export class Query {
  readonly parameters: Parameter[] = [];

  constructor(
    readonly target: Target,
    readonly segment: Segment,
  ) {}

  parameter(value: Parameter, type: string): string {
    const known = this.parameters.indexOf(value);
    return `$${known < 0 ? this.parameters.push(value) : known + 1}::${type}`;
  }

  // In a select list, unnest stores nothing. The subquery hides the array's length: a planner that knew
  // it would scan the whole table for each segment, and not look up its keys.
  #unnest(value: Parameter, element: string): string {
    return `pg_catalog.unnest((SELECT ${this.parameter(value, `${element}[]`)}))`;
  }

  #asStored(value: string, { name, modifier, type }: TargetColumn): string {
    const collation = this.target.rules.collations.find(([column]) => column === name)?.[1];
    return `${modifier < 0 ? value : `(${value})::${type.name}`}${collation ? ` COLLATE ${collation}` : ''}`;
  }

  #groupSql(rows: readonly Row[], columns: readonly TargetColumn[], extras: SourceExtras): string {
    const first = rows[0] as Row;
    const arrays: string[] = [];
    const add = (array: Parameter, element: string) =>
      `c${arrays.push(`${this.#unnest(array, element)} AS c${arrays.length}`) - 1}`;
    const values = columns.map((column) => {
      const kind = sentAs(first, column);
      const value = this.segment.canSend(first, column)
        ? castSql(add(this.segment.array(rows, column), elementSql(kind, column)), kind, column)
        : `NULL::${column.baseTypeSql}`;
      return `${extras.asStored ? this.#asStored(value, column) : value} AS ${identifier(column.name)}`;
    });
    if (extras.numbered) values.push(`${add(this.segment.numbers(rows), 'pg_catalog.int4')} AS ${N}`);
    if (extras.ctids) values.push(`${add(`{"${extras.ctids.join('","')}"}`, 'pg_catalog.tid')} AS ${CTID}`);
    return `SELECT ${values.join(', ')} FROM (SELECT ${arrays.join(', ')}) sent`;
  }

  /** A column that some of the rows lack is NULL in those. */
  source(rows: readonly Row[], columns: readonly TargetColumn[], extras: SourceExtras = {}): string {
    const groups = this.segment.group(rows).map((group) => this.#groupSql(group, [...new Set(columns)], extras));
    return `(${groups.join(' UNION ALL ')})`;
  }
}
