// What a type is made of, which tells the settings that bear on its text.
import type { ColumnType } from '../../schema/types.js';
import type { Side } from './side.js';

/** A type from an extension, or an anonymous record. Any setting may bear on it. */
export const UNKNOWN_PART = '?';

const PARTS_SQL = `WITH RECURSIVE parts(path, oid) AS (
  SELECT ARRAY[n::pg_catalog.int4], oid FROM pg_catalog.unnest($1::pg_catalog.oid[]) WITH ORDINALITY given(oid, n)
  UNION ALL SELECT path || inside.place, inside.oid FROM parts JOIN pg_catalog.pg_type t USING (oid), LATERAL (
    SELECT 0, t.typbasetype WHERE t.typtype = 'd'
    UNION ALL SELECT 0, t.typelem WHERE t.typinput = 'pg_catalog.array_in'::pg_catalog.regproc
    UNION ALL SELECT 0, rngsubtype FROM pg_catalog.pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
    UNION ALL SELECT attnum, atttypid FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped
  ) inside(place, oid))
SELECT path[1], CASE WHEN typtype = 'e' THEN 'text' WHEN typtype = 'b' AND oid < 10000 THEN typname ELSE '${UNKNOWN_PART}' END
FROM parts JOIN pg_catalog.pg_type USING (oid)
WHERE typtype IN ('b', 'e', 'p') AND typinput <> 'pg_catalog.array_in'::pg_catalog.regproc ORDER BY path`;

/** For each column, the names of the plain types under its domains, arrays, ranges and fields, in order. */
export async function typeParts(
  side: Side,
  columns: readonly { type: ColumnType; baseOid: number }[],
): Promise<string[][]> {
  if (columns.every(({ type }) => type.known)) return columns.map(({ type }) => [type.kind]);
  const parts = columns.map((): string[] => []);
  for (const [place, name] of await side.rows(PARTS_SQL, [`{${columns.map(({ baseOid }) => baseOid)}}`]))
    parts[Number(place) - 1]?.push(name as string);
  return parts;
}
