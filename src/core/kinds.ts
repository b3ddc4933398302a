/** The types that the core has kernels for, in the order of wasm/types/type.h. */
export const KINDS = [
  'text',
  'varchar',
  'bpchar',
  'name',
  'json',
  'jsonb',
  'bytea',
  'vector',
  'halfvec',
  'inet',
  'cidr',
  'macaddr',
  'geometry',
  'range',
  'bool',
  'int2',
  'int4',
  'int8',
  'oid',
  'float4',
  'float8',
  'numeric',
  'uuid',
  'date',
  'time',
  'timestamp',
  'timestamptz',
  'interval',
] as const;

export type Kind = (typeof KINDS)[number];

export interface CoreType {
  kind: Kind;
  /** As the catalog has it: -1 for none. */
  modifier: number;
  /** Set for an array of `kind`. */
  array?: { delimiter: string; elementOid: number } | undefined;
}

export const FREE_TEXT: CoreType = { kind: 'text', modifier: -1 };
