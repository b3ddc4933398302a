// The statement that the source runs: the caller's, inside one that prints what cannot stay binary.
import { CopyError } from '../../base/error.js';
import type { SelectedColumn } from '../export/selection.js';
import { literal, printedSql } from '../sql.js';
import type { SourceFacts } from './source-side.js';

const GAP = String.raw`(?:\s|--[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*`;
// A CTE that begins with a WITH of its own may go on to write.
const WRITING_CTE = new RegExp(
  String.raw`\b(?:as|materialized)${GAP}\(${GAP}(?:with\b.*\b)?(?:insert|update|delete|merge)\b`,
  'is',
);

/** A WITH clause that writes must be the outermost. */
export const canWrap = ({ selection, settings }: SourceFacts): boolean =>
  !!selection.table || !WRITING_CTE.test(selection.sql([], settings));

/**
 * The settings are for printing alone. A query's own current_date or date_trunc must not see them, or
 * other rows would be copied. So they are set inside the statement, once its rows have been worked out.
 */
function settingClause(settings: Record<string, string>, computed: boolean): string {
  const calls = Object.entries(settings).map(
    ([name, value]) => `pg_catalog.set_config(${literal(name)}, ${literal(value)}, true)`,
  );
  const afterAll = computed ? ' FROM (SELECT pg_catalog.count(*) FROM selected) counted(n) WHERE n >= 0' : '';
  return calls.length ? ` WHERE (SELECT pg_catalog.concat(${calls.join(', ')})${afterAll}) IS NOT NULL` : '';
}

/** Where it cannot wrap, the statement gives all of the query's columns, and not only the `wanted`. */
export function sourceSql(
  facts: SourceFacts,
  wanted: readonly { column: SelectedColumn; print: boolean }[],
  settings: Record<string, string>,
  range?: string,
): string {
  const { table, columns: all } = facts.selection;
  const columns = table ? wanted.map(({ column }) => column) : all;
  const sql = table ? table.sqlFor(columns, range) : facts.selection.sql([], facts.settings);
  const clause = settingClause(settings, table?.computed ?? true);
  if (!clause && (!canWrap(facts) || (wanted.length === columns.length && !wanted.some(({ print }) => print))))
    return sql;
  if (!canWrap(facts)) {
    throw new CopyError("a query that writes in its WITH clause would print by the source session's settings", {
      code: 'UNSUPPORTED_SETTING',
      hint: `Give these in sourceSettings, if the query means the same under them: ${JSON.stringify(settings)}.`,
    });
  }
  const list = wanted.map(({ column, print }) => (print ? printedSql : String)(`c${columns.indexOf(column)}`));
  const names = columns.map((_, index) => `c${index}`);
  // The line ends close a comment at the end of the query.
  return `WITH selected(${names.join(', ')}) AS (\n${sql}\n) SELECT ${list.join(', ')} FROM selected${clause}`;
}
