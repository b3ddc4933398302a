// From a type's OID to what the core can do with it.

import { type CoreType, FREE_TEXT, KINDS, type Kind } from '../../core/kinds.js';
import { builtInType, type ColumnType } from '../../schema/types.js';

export interface CatalogType {
  oid: number;
  /** pg_type's own name, and the one that SQL spells, with no modifier. */
  name: string;
  sql: string;
  /** `d` for a domain, and `e` for an enum. */
  sort: string;
  category: string;
  base: number;
  baseModifier: number;
  /** 0 unless it is a true array. */
  element: number;
  delimiter: string;
  /** For a type of an extension: that, a space, and the type's name. */
  origin: string | null;
  /** For a range, the type of its bounds. */
  bounds: number | null;
}

/** A JSON array of the types that `seeds` selects, and of all those that they are made from. */
export const typesSql = (seeds: string): string => `(
  WITH RECURSIVE wanted(oid) AS (
    ${seeds}
    UNION SELECT part FROM wanted JOIN pg_catalog.pg_type t USING (oid),
      pg_catalog.unnest(ARRAY[t.typbasetype, t.typelem]) part WHERE part <> 0)
  SELECT pg_catalog.json_agg(found) FROM (
    SELECT t.oid::pg_catalog.int8, t.typname AS name, pg_catalog.format_type(t.oid, -1) AS sql, t.typtype AS sort,
      t.typcategory AS category, t.typbasetype::pg_catalog.int8 AS base, t.typtypmod AS "baseModifier", t.typdelim AS delimiter,
      CASE WHEN t.typinput = 'pg_catalog.array_in'::pg_catalog.regproc THEN t.typelem::pg_catalog.int8 ELSE 0 END AS element,
      CASE WHEN t.typcategory IN ('U', 'S') AND t.oid > 10000 THEN (SELECT extname || ' ' || t.typname FROM pg_catalog.pg_extension WHERE oid =
        (SELECT refobjid FROM pg_catalog.pg_depend WHERE classid = t.tableoid AND objid = t.oid AND deptype = 'e')) END AS origin,
      CASE WHEN t.typtype = 'r' THEN (SELECT rngsubtype::pg_catalog.int8 FROM pg_catalog.pg_range WHERE rngtypid = t.oid) END AS bounds
    FROM pg_catalog.pg_type t WHERE t.oid = ANY (ARRAY(SELECT oid FROM wanted))) found)`;

/** By a built-in type's OID, or by an extension's `origin`. */
const SENDABLE_KINDS: Record<string, Kind> = {
  650: 'cidr',
  829: 'macaddr',
  869: 'inet',
  'citext citext': 'text',
  'postgis geometry': 'geometry',
  'postgis geography': 'geometry',
};

function sendableForm({ oid, origin, bounds }: CatalogType): CoreType | undefined {
  const kind = SENDABLE_KINDS[origin ?? oid];
  const bound = builtInType(bounds ?? 0, -1);
  if (kind) return { kind, modifier: -1 };
  const modifier = bound && !bound.array ? KINDS.indexOf(bound.kind) : -1;
  return modifier >= KINDS.indexOf('bool') ? { kind: 'range', modifier } : undefined;
}

export class TypeCatalog {
  readonly #byOid: Map<number, CatalogType>;

  constructor(types: readonly CatalogType[] | null) {
    this.#byOid = new Map(types?.map((type) => [type.oid, type]));
  }

  get(oid: number): CatalogType | undefined {
    return this.#byOid.get(oid);
  }

  /** A domain is its base type, and an enum is text: the server checks the rest. */
  resolve(oid: number, modifier: number, name: string): ColumnType {
    const builtIn = builtInType(oid, modifier);
    if (builtIn) return { ...builtIn, name, known: true };
    const type = this.get(oid);
    if (type?.sort === 'd') return this.resolve(type.base, type.baseModifier, name);
    const kind = /^vector (vector|halfvec)$/.exec(type?.origin ?? '')?.[1] as Kind | undefined;
    if (kind) return { kind, modifier, name, known: true };
    if (!type?.element) return { ...FREE_TEXT, name, known: type?.sort === 'e', sendable: type && sendableForm(type) };
    const element = this.resolve(type.element, modifier, name);
    const array = { delimiter: this.get(type.element)?.delimiter ?? ',', elementOid: type.element };
    // The elements of an array of a domain may be arrays themselves.
    return element.array
      ? { ...FREE_TEXT, array, name, known: false }
      : { ...element, array, sendable: element.sendable && { ...element.sendable, array } };
  }
}
