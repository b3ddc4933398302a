// The interfaces that each file format's reader implements and is given. To add a format, add a folder and an entry in
// open.ts.
import type { Warnings } from '../base/warnings.js';
import type { Owner } from '../core/owner.js';
import type { Budget } from '../input/budget.js';
import type { Input } from '../input/input.js';
import type { Matcher } from '../schema/matcher.js';
import type { Nesting, NestingOptions } from '../schema/nesting.js';
import type { Question } from '../schema/question.js';
import type { FileDialect } from './file-dialect.js';
import type { TableReader } from './table.js';

/** What a file that has types must know of a table, to choose between text and binary forms. */
export interface Loading {
  /** Whether a time with no zone is read as UTC. */
  utc: boolean;
  /** Whether the server may refuse a value that the core took. */
  serverChecks(column: string): boolean;
  /** Whether the core reads the column's text as the server would. */
  coreReads(column: string): boolean;
}

export interface Hints {
  owner: Owner;
  /** What the caller knows of the file. */
  given: FileDialect;
  matcher: Matcher;
  /** For a file with nested values. The matcher is asked for the keys that these give them. */
  nested?: NestingOptions | undefined;
  maxRowBytes: number;
  warnings: Warnings;
  /** Set by a caller that can ask a person: ambiguities are added here. Without it, the first one is an error. */
  questions?: Question[] | undefined;
  /** The input's budget. `openTable` sets it. */
  budget?: Budget | undefined;
  /** Only a server or a writer will read the cells, so a file that has types may give their binary forms. */
  takesBinary?: boolean | undefined;
  /** Set when the rows go to a server. */
  loading?: Loading | undefined;
  /** A sync would delete the rows that two stray quotes hide, so they stop it, unless the caller has given `quote`. */
  stopsAtJoinedRows?: boolean | undefined;
  /** How many zip archives the file lies in. */
  zipDepth?: number | undefined;
  /** For a caller that opens one file again and again: what earlier openings have read. One opening uses it at a time. */
  cache?: Cache | undefined;
}

export const isNested = ({ flatten, columns = {} }: NestingOptions = {}): boolean =>
  !!flatten || Object.keys(columns).some((name) => name.includes('.'));

/** Undefined unless `columns` has a path or '*', under which a misspelt name raises no error. */
export async function mappedNamesFor(options: Pick<NestingOptions, 'columns' | 'flatten'>) {
  if (!Object.keys(options.columns ?? {}).some((name) => name === '*' || name.includes('.'))) return undefined;
  return new (await import('../schema/mapped-names.js')).MappedNames(options);
}

/** The rules for flattening nested values, or undefined if the options ask for none. */
export async function nestingFor({ nested, matcher }: Pick<Hints, 'nested' | 'matcher'>): Promise<Nesting | undefined> {
  if (!isNested(nested)) return undefined;
  return new (await import('../schema/nesting.js')).Nesting(nested ?? {}, matcher.known);
}

export type Cache = Map<string, unknown>;

/** A failure is not kept, since it may be an abort. */
export async function cached<T>(cache: Cache | undefined, key: string, read: () => Promise<T>): Promise<T> {
  if (cache?.has(key)) return cache.get(key) as T;
  const value = await read();
  cache?.set(key, value);
  return value;
}

export interface OpenFile extends TableReader {
  /** The file's own names for its first columns, made up where it has none. */
  readonly names: readonly string[];
  /** What a file of its rejected records must begin with. */
  readonly header: string;
  /** The caller's dialect, with all that has been detected so far. */
  readonly dialect: FileDialect & { format: NonNullable<FileDialect['format']> };
  /** The detected settings that are needed to import the rejects file, which may be too short to detect them from. */
  readonly retryDialect: FileDialect;
  /** For a workbook: the visible sheets that have data. */
  sheets?(): Promise<string[]>;
  /** Reads as far ahead as is allowed, for what a late row could show. */
  lookFurther?(): Promise<void>;
  /** Adds the warnings about the rows that have been read. Call it once. */
  finish(): void;
}

export interface Format {
  recognises(input: Input, given: FileDialect): boolean | Promise<boolean>;
  /** Reads up to the first row. */
  open(input: Input, hints: Hints): Promise<OpenFile>;
}
