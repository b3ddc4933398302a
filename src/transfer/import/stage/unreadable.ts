// Finds the values that their column's type refuses, among those that only the server can read: an unknown label of an
// enum, say, or a domain's failed check. One such value fails any query over its segment, so we halve: first the
// columns, then the distinct values of each column that fails.
import { CopyError } from '../../../base/error.js';
import type { TargetColumn } from '../../catalog/table.js';
import { identifier } from '../../sql.js';
import { listSql, Query, readList } from './query.js';
import type { Rows } from './rows.js';
import { tryQuery } from './savepoints.js';
import type { Stage } from './stage.js';

export interface Unreadable {
  rows: number[];
  column: TargetColumn;
  error: CopyError;
}

async function* failing<T>(
  items: readonly T[],
  test: (items: readonly T[]) => Promise<unknown>,
): AsyncGenerator<[T, CopyError]> {
  const outcome = items.length > 0 && (await test(items));
  if (!(outcome instanceof CopyError)) return;
  if (items.length === 1) return yield [items[0] as T, outcome];
  yield* failing(items.slice(0, items.length >> 1), test);
  yield* failing(items.slice(items.length >> 1), test);
}

/** The rows that share each value, in the order of their first. */
async function byValue(stage: Stage, rows: Rows, column: TargetColumn): Promise<number[][]> {
  const query = new Query(stage);
  const slots = stage.slotsOf(column);
  const values = slots.map(({ name }) => `${name}::pg_catalog.text COLLATE "C"`);
  const sql = `SELECT ${listSql('n ORDER BY n')} FROM ${query.slots(rows, slots)} slots GROUP BY ${values} ORDER BY pg_catalog.min(n)`;
  const answer = await tryQuery(stage.target.context, sql, query.parameters);
  // A damaged value of a binary file fails even this.
  return answer instanceof CopyError ? Array.from(rows, (n) => [n]) : answer.rows.map(([list]) => readList(list));
}

/** `selectSql` makes a query that reads these columns of these rows. With `onlyFirst`, it gives one value of each column. */
export async function findUnreadable(
  stage: Stage,
  rows: Rows,
  columns: readonly TargetColumn[],
  selectSql: (query: Query, rows: Rows, columns: readonly TargetColumn[]) => string,
  onlyFirst: boolean,
): Promise<Unreadable[]> {
  const read = (some: Rows, these: readonly TargetColumn[]) => {
    const query = new Query(stage);
    return tryQuery(stage.target.context, selectSql(query, some, these), query.parameters);
  };
  const found: Unreadable[] = [];
  for await (const [column, { code }] of failing(columns, (some) => read(rows, some))) {
    // The role may not name the type, and only the write can then tell.
    if (code === '42501' && (await read(rows.subarray(0, 0), [column])) instanceof CopyError) continue;
    const test = async (values: readonly number[][]) => {
      const firsts = Int32Array.from(values, ([n]) => n as number);
      await stage.willRead(firsts);
      return read(firsts, [column]);
    };
    for await (const [same, error] of failing(await byValue(stage, rows, column), test)) {
      found.push({ rows: same, column, error });
      if (onlyFirst) break;
    }
  }
  return found;
}

/** The core has read what it sends in binary form, and any text is good for a plain text column. */
export function columnsToRead(stage: Stage, everyColumn: boolean): TargetColumn[] {
  const { lookup = {} } = stage.target.context.options;
  const isUnread = (column: TargetColumn) =>
    everyColumn ||
    column.serverChecks ||
    stage.hasUnreadValues ||
    (column.baseTypeSql !== 'text' && stage.slotsOf(column).some(({ isText }) => isText));
  return stage.supplied.filter((column) => isUnread(column) && !Object.hasOwn(lookup, column.name));
}

/**
 * A query that casts these columns to their types. It skips rows that lack a column, since a domain may refuse the
 * NULL.
 */
export function readValuesSql(query: Query, rows: Rows, columns: readonly TargetColumn[]): string {
  const counts = columns.map(
    (column) => `pg_catalog.count(${identifier(column.name)}::${column.type.name}) FILTER (WHERE ${query.has(column)})`,
  );
  return `SELECT ${counts} FROM ${query.supplied(rows, columns)} source`;
}
