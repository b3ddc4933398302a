// The types of a table that a copy creates: the source's own where the target has them, and
// otherwise the nearest that loses nothing.
import { quoted } from '../../base/error.js';
import type { Warnings } from '../../base/warnings.js';
import type { SelectedColumn } from '../export/selection.js';
import type { Side } from './side.js';

/** The name of the extension that the type `t` belongs to. */
const EXTENSION_SQL = `(SELECT extname FROM pg_catalog.pg_depend JOIN pg_catalog.pg_extension e ON e.oid = refobjid
  WHERE classid = t.tableoid AND objid = t.oid AND deptype = 'e')`;

// Each column's type, and then those under its domains and arrays. `arrays` counts the arrays around one.
const CANDIDATES_SQL = `WITH RECURSIVE under(n, depth, oid, modifier, arrays) AS (
  SELECT n, 0, oid, modifier, 0
  FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.oid[]), pg_catalog.unnest($2::pg_catalog.int4[])) WITH ORDINALITY given(oid, modifier, n)
  UNION ALL SELECT n, depth + 1, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
    CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END, arrays + CASE typtype WHEN 'd' THEN 0 ELSE 1 END
  FROM under JOIN pg_catalog.pg_type USING (oid) WHERE typtype = 'd' OR typinput = 'pg_catalog.array_in'::pg_catalog.regproc)
SELECT pg_catalog.json_agg(candidates) FROM (
  SELECT n, depth, arrays, nspname AS schema, typname AS name, typtype AS sort, typdelim AS delimiter,
    CASE typtype WHEN 'd' THEN -1 ELSE modifier END AS modifier, ${EXTENSION_SQL} AS extension
  FROM under JOIN pg_catalog.pg_type t USING (oid) JOIN pg_catalog.pg_namespace s ON s.oid = typnamespace
  WHERE typinput <> 'pg_catalog.array_in'::pg_catalog.regproc) candidates`;

// An extension may be in another schema here. With no match, a column's best row is its first candidate.
const CHOICE_SQL = `SELECT DISTINCT ON (n)
  pg_catalog.format_type(CASE arrays WHEN 0 THEN t.oid ELSE t.typarray END, modifier),
  depth = pg_catalog.min(depth) OVER (PARTITION BY n), arrays > 0 AND delimiter = ','
FROM pg_catalog.json_to_recordset($1) AS candidate(n pg_catalog.int4, depth pg_catalog.int4, arrays pg_catalog.int4,
  schema pg_catalog.text, name pg_catalog.text, sort pg_catalog.text, delimiter pg_catalog.text, modifier pg_catalog.int4,
  extension pg_catalog.text)
LEFT JOIN (pg_catalog.pg_type t JOIN pg_catalog.pg_namespace s ON s.oid = t.typnamespace)
  ON t.typname = name AND t.typtype::pg_catalog.text = sort AND sort <> 'p' AND (arrays = 0 OR arrays = 1 AND t.typarray <> 0)
  AND (s.nspname = schema OR pg_catalog.pg_type_is_visible(t.oid) OR extension = ${EXTENSION_SQL})
  AND pg_catalog.has_type_privilege(t.oid, 'USAGE') AND pg_catalog.has_schema_privilege(s.oid, 'USAGE')
ORDER BY n, t.oid IS NULL, depth, s.nspname <> schema`;

/** As the target's SQL spells them. */
export async function newTypes(
  columns: readonly SelectedColumn[],
  source: Side,
  target: Side,
  warnings: Warnings,
): Promise<string[]> {
  const given = [`{${columns.map(({ typeOid }) => typeOid)}}`, `{${columns.map(({ modifier }) => modifier)}}`];
  const [[candidates] = []] = await source.rows(CANDIDATES_SQL, given);
  const choices = await target.rows(CHOICE_SQL, [candidates ?? '[]']);
  return columns.map((column, index) => {
    const [found, isOwn, isArray] = choices[index] ?? [];
    const type = found ?? (isArray === 't' ? 'text[]' : 'text');
    if (!found || isOwn !== 't')
      warnings.add(
        'TYPE_REPLACED',
        `${quoted(column.name)} became ${type}, since the target lacks ${column.type.name}`,
      );
    return type;
  });
}
