// Finds the values that their column's type refuses, among those that only the server can read: an
// unknown label of an enum, say, or a domain's failed check. One such value fails any query over its
// segment, so we halve: first the columns, then the distinct values of each column that fails.
import { CopyError } from '../../../base/error.js';
import type { TargetColumn } from '../../catalog/table.js';
import { identifier } from '../../sql.js';
import type { Attempts } from './attempts.js';
import { Query } from './query.js';
import { columnsOf, type Row, type Segment } from './segment.js';
import type { Target } from './target.js';

export interface Refusal {
  error: CopyError;
  column?: string | undefined;
}

export interface Unreadable {
  rows: Map<number, Refusal>;
  /** False if some values could not be put to the test. */
  complete: boolean;
}

async function failing<T>(
  items: readonly T[],
  test: (items: readonly T[]) => Promise<unknown>,
): Promise<[T, CopyError][]> {
  const outcome = items.length > 0 && (await test(items));
  if (!(outcome instanceof CopyError)) return [];
  if (items.length === 1) return [[items[0] as T, outcome]];
  const half = items.length >> 1;
  return [...(await failing(items.slice(0, half), test)), ...(await failing(items.slice(half), test))];
}

function byValue(segment: Segment, rows: readonly Row[], column: TargetColumn): Row[][] {
  const fieldOf = segment.fieldReader(rows[0] as Row, column);
  const found = new Map<string | Row, Row[]>();
  for (const row of rows) {
    const field = fieldOf(row);
    const value = field.length > 200 ? row : field.join();
    if (!found.get(value)?.push(row)) found.set(value, [row]);
  }
  return [...found.values()];
}

export async function findUnreadable(target: Target, attempts: Attempts, segment: Segment): Promise<Unreadable> {
  const found: Unreadable = { rows: new Map(), complete: true };
  const read = (rows: readonly Row[], columns: readonly TargetColumn[], limit = '') => {
    const query = new Query(target, segment);
    const casts = columns.map(({ name, type }) => `pg_catalog.count(${identifier(name)}::${type.name})`);
    const source = `(SELECT * FROM ${query.source(rows, columns)} source ${limit}) source`;
    return attempts.ask(`SELECT ${casts.join(', ')} FROM ${source}`, query.parameters);
  };
  for (const rows of segment.groups) {
    const first = rows[0] as Row;
    const { wire, layout } = first.piece;
    // The core has read what it sends in binary form, and any text is good for a plain text column.
    const isChecked = ({ serverJudges, baseTypeSql, type }: TargetColumn) =>
      !serverJudges &&
      !layout.binary &&
      (baseTypeSql === 'text' || (wire === 'binary' && !(segment.inserts && type.array)));
    const unchecked = columnsOf(first).filter((column) => !isChecked(column));
    const askable = unchecked.filter((column) => segment.canSend(first, column));
    // A cast would cut a binary file's overlong text, where storing it fails.
    if (askable.length < unchecked.length || layout.binary) found.complete = false;

    for (const [column, { code }] of await failing(askable, (columns) => read(rows, columns))) {
      // The role may not name the type.
      if (code === '42501' && (await read([first], [column], 'LIMIT 0')) instanceof CopyError) {
        found.complete = false;
        continue;
      }
      const test = (values: readonly Row[][]) =>
        read(
          values.map(([row]) => row as Row),
          [column],
        );
      for (const [same, error] of await failing(byValue(segment, rows, column), test))
        for (const { n } of same) if (!found.rows.has(n)) found.rows.set(n, { error, column: column.name });
    }
  }
  return found;
}
