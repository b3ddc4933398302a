// From an INSERT's array parameters to values, read as COPY would read them.

import type { Kind } from '../../../core/kinds.js';
import { isVectorKind, oidOf } from '../../../schema/types.js';
import type { TableColumn } from '../../catalog/table.js';
import { identifier } from '../../sql.js';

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
export function castSql(value: string, sentAs: Kind, { type, baseOid, baseTypeSql, modifier }: TableColumn): string {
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

export function unnestSql(kind: Kind, parameter: number, { baseTypeSql }: TableColumn): string {
  const element = isVectorKind({ kind }) ? baseTypeSql : `pg_catalog.${identifier(kind)}`;
  return `pg_catalog.unnest($${parameter}::${element}[])`;
}

/** Columns that are sent together, each as one parameter. */
export interface SentColumns {
  columns: readonly TableColumn[];
  sentAs: readonly Kind[];
  firstParameter: number;
}

/** The name of a column in `sourceSql`. The table's own could clash with ours. */
export const fieldOf = ({ columns }: SentColumns, name: string): string =>
  `c${columns.findIndex((column) => column.name === name)}`;

export const fieldList = ({ columns }: SentColumns): string => columns.map((_, index) => `c${index}`).join(', ');

/** The rows as a table called `source`, in which `n` is each one's place. */
export function sourceSql(sent: SentColumns): string {
  const { columns, sentAs, firstParameter } = sent;
  const arrays = sentAs.map((kind, index) => unnestSql(kind, firstParameter + index, columns[index] as TableColumn));
  const casts = columns.map((column, index) => `${castSql(`c${index}`, sentAs[index] as Kind, column)} AS c${index}`);
  const rows = `ROWS FROM (${arrays.join(', ')}) WITH ORDINALITY AS sent(${fieldList(sent)}, n)`;
  return `(SELECT ${casts.join(', ')}, n FROM ${rows}) source`;
}
