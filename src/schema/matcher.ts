// The interface that maps a source's columns to their destinations. A reader calls its `Matcher` for each header or
// new key, and so need not know whether the rows are for an existing table, a new table or another file.

import type { CopyError } from '../base/error.js';
import type { Problem } from '../base/problem.js';
import type { JsonHandling } from '../core/json-handling.js';
import type { Spelling } from '../core/spelling.js';
import { holdsIntegers, spellingKind } from './spelling.js';
import type { ColumnType } from './types.js';
import { isVectorKind } from './types.js';

/** A column that cells go to. */
export interface Destination {
  name: string;
  /** Missing where the cells are wanted as they are written: for a transform, or to choose a type by. */
  type?: ColumnType | undefined;
  /** The spelling that its type implies, before anything is detected in the file. */
  spelling?: Spelling | undefined;
  /** The caller's own code reads its cells, and gets exactly what the source has. */
  verbatim?: boolean | undefined;
}

/** `category` is PostgreSQL's, for a type that the core does not know. */
export function destination(name: string, type: ColumnType | undefined, category?: string): Destination {
  const kind = type && spellingKind(type, category);
  if (!type || !kind || kind === 'as written') return { name, type };
  return { name, type, spelling: { kind, whole: holdsIntegers(type), jsonHandling: jsonHandlingOf(type) } };
}

/** How the column takes the values of JSON. */
export function jsonHandlingOf(type: ColumnType): JsonHandling {
  const { kind, array, noNullElements } = type;
  const json = kind === 'json' || kind === 'jsonb';
  return {
    json,
    array: !!array,
    lists: json || isVectorKind(type),
    semicolons: array?.delimiter === ';',
    noNullElement: noNullElements,
  };
}

/** The columns of a source whose rows are all alike. */
export interface Header {
  /** Made up where the source has none. */
  names: readonly string[];
  /** Whether the names are the source's own. */
  named: boolean;
  line?: number | undefined;
  /** Columns with no name that are left out: they seem to have no values, or only number the rows. */
  spacers?: readonly number[] | undefined;
}

export interface Match {
  /** For each of the source's columns. `null` leaves one out. */
  destinations: (Destination | null)[];
  errors: CopyError[];
}

/** A column, `null` to leave the key out, or why a row with it is bad. */
export type Placement = Destination | null | Problem;

export const isProblem = (placement: Placement | undefined): placement is Problem => !!placement && 'code' in placement;

/** What helps to find a file's header. */
export interface HeadingTarget {
  namesColumn(cell: string): boolean;
  /** The types that a row with no header would meet, in order. */
  types: readonly ColumnType[];
  /** Whether the caller has listed the source's columns, so that it has as many as `types`. */
  listed: boolean;
  /** Whether a file with this header leaves the table to make up its ids. */
  lacksId(header: readonly string[]): boolean;
}

/** What helps to decide which nested objects are flattened. These methods create no column. */
export interface KnownKeys {
  /** Those that exist, and that a source may fill. */
  readonly columns: readonly string[];
  /** `null` if the key is left out, and `undefined` if it has no column so far. */
  columnOf(key: string): string | null | undefined;
  /** Whether the key's column takes an object as one value. */
  keepsWhole(key: string): boolean;
  /** For a matcher that makes columns: the name that it would give the key's column. */
  newName?(key: string): string;
}

export const takesObjects = (type: ColumnType | undefined): boolean => !!type?.kind.startsWith('json') && !type.array;

export interface Matcher {
  /** Without it, the first keys are the columns. */
  readonly known?: KnownKeys | undefined;
  readonly heading?: HeadingTarget | undefined;
  /** Under COPY's rules: the columns' names, if they are known without looking at the file. `header` is the dialect's. */
  knownNames?(header: boolean | 'match'): readonly string[] | undefined;
  /** Under COPY's rules: the number of columns, where their names are not known. */
  readonly knownWidth?: number | undefined;
  byHeader(header: Header): Match;
  /** For rows with keys. It is called for keys that are new, or that are in a new combination. */
  byKeys(keys: readonly string[]): Placement[];
  /** The matcher for one of several files, whose path supplies the values of `keys`. Rows with no header omit those. */
  forFile?(keys: readonly string[]): Matcher;
  /** Where the value of a key in the file's path goes, as for region=north. */
  byFolder?(key: string, mapping: Readonly<Record<string, string | null>> | undefined): Placement;
  /** For a matcher that makes its columns from the keys in the first `bytes`. `take` returns the keys to begin with. */
  readonly firstKeys?: { bytes: number; take(keys: string[]): readonly string[] } | undefined;
  /** Set if a row has only these keys, whatever others it may seem to have. */
  readonly onlyKeys?: readonly string[] | undefined;
}
