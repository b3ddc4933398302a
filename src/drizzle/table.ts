// Reads a Drizzle table by its registered symbols, which all copies of drizzle-orm share, so that none is imported.
import { CopyError, invalidOption, quoted } from '../base/error.js';
import type { DrizzleDatabase } from '../drivers/drizzle/index.js';
import { valueText } from '../formats/rows/value-text.js';
import { unknownColumn } from '../schema/names.js';

/** What `pgTable` gives. */
export interface DrizzleTable {
  readonly $inferInsert: object;
  readonly $inferSelect: object;
}

export interface DrizzleColumn {
  name: string;
  columnType: string;
  default?: unknown;
  defaultFn?: () => unknown;
  onUpdateFn?: () => unknown;
  generatedIdentity?: { type: string };
  /** These two came with 1.0, which leaves JSON and arrays to the driver. */
  codec?: string;
  dimensions?: number;
  shouldDisableInsert?(): boolean;
  mapToDriverValue(value: unknown): unknown;
  getSQL(): object;
}

export interface DrizzleDialect {
  casing?: { getColumnCasing(column: DrizzleColumn): string };
  sqlToQuery(sql: object): { sql: string; params: unknown[] };
}

export const isSql = (value: unknown): value is { getSQL(): object } =>
  typeof value === 'object' && typeof (value as { getSQL?: unknown } | null)?.getSQL === 'function';

function jsonTexts(value: unknown, dimensions: number): unknown {
  if (dimensions === 0 || !Array.isArray(value)) return JSON.stringify(value);
  return value.map((element) => (element === null ? null : jsonTexts(element, dimensions - 1)));
}

/** A property of the table's rows. */
export class Field {
  readonly isGenerated: boolean;
  /** What Drizzle's `insert` calls for a row that lacks the property. */
  readonly makeDefault: (() => unknown) | undefined;
  readonly #isJson: boolean;
  readonly #isTimestamp: boolean;

  /** `name` is the column's, in the database. */
  constructor(
    readonly key: string,
    readonly name: string,
    readonly column: DrizzleColumn,
  ) {
    this.isGenerated = !!column.shouldDisableInsert?.();
    this.makeDefault = (column.defaultFn ?? (column.default ? undefined : column.onUpdateFn))?.bind(column);
    this.#isJson = column.codec === 'json' || column.codec === 'jsonb';
    this.#isTimestamp = column.columnType === 'PgTimestamp';
  }

  /** The value that Drizzle would send. */
  toDriver(value: unknown): unknown {
    if (value === null) return null;
    // Drizzle's toISOString gives the same text, far more slowly.
    if (this.#isTimestamp && value instanceof Date) return valueText(value, undefined);
    const mapped = isSql(value) ? value : (this.column.mapToDriverValue(value) ?? null);
    if (isSql(mapped))
      throw new CopyError(`${quoted(this.key)} got an sql expression, and COPY takes only values`, {
        code: 'INVALID_VALUE',
        column: this.name,
        hint: "Compute the value in JavaScript, or make the expression the column's default in the database.",
      });
    return this.#isJson ? jsonTexts(mapped, this.column.dimensions ?? 0) : mapped;
  }

  /** As `toDriver`, for a value that is to be stored. COPY would accept the identity that an INSERT refuses. */
  toStored(value: unknown): unknown {
    if (this.column.generatedIdentity?.type === 'always')
      throw new CopyError(`${quoted(this.key)} is always generated as an identity, and cannot be given a value`, {
        code: '428C9',
        column: this.name,
      });
    return this.toDriver(value);
  }
}

export class Table {
  readonly name: { schema: string | undefined; name: string };
  readonly fields: readonly Field[];
  readonly dialect: DrizzleDialect;

  constructor(db: DrizzleDatabase, table: DrizzleTable) {
    const read = <T>(name: string) => (table as unknown as Record<symbol, T>)?.[Symbol.for(`drizzle:${name}`)] as T;
    const columns = read<Record<string, DrizzleColumn> | undefined>('Columns');
    if (!columns)
      throw invalidOption(
        "the table must be one of Drizzle's, from pgTable",
        "For a table's name, give wrap(db) to the importRows of pg-copy-wasm.",
      );
    this.name = { schema: read('Schema'), name: read('OriginalName') };
    this.dialect = (db as unknown as { dialect: DrizzleDialect }).dialect;
    this.fields = Object.entries(columns).map(
      ([key, column]) => new Field(key, this.dialect.casing?.getColumnCasing(column) ?? column.name, column),
    );
  }

  /** Finds a field by its property's exact name. Any other spelling could reach a column without its custom type. */
  field(key: string): Field {
    const found = this.fields.find((field) => field.key === key);
    if (found) return found;
    const keys = this.fields.map((field) => field.key);
    throw unknownColumn(String(key), keys, "Use the property's name in the Drizzle table.");
  }
}
