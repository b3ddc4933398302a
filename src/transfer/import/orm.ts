// What an ORM's table adds to an import. It travels in the options under a symbol, so no caller can give it.
import type { RowConverter } from '../../formats/rows/reader.js';
import type { TargetColumn } from '../catalog/table.js';

export const ORM = Symbol('orm');

export interface OrmTable {
  /** The strings that this returns are read exactly as the server reads an INSERT's parameters. */
  convert: RowConverter;
  /** The columns that `convert` gave a default in this row, which an update must not store. Lines are asked for in order. */
  defaultedAt: ((line: number) => readonly string[]) | undefined;
  /** By column: what an update stores where the row does not set it. In `sql`, the row's alias is `stored`. */
  onUpdate: ReadonlyMap<string, { value: unknown } | { sql: string }>;
  /** Takes the place of `result.returned`. Each row is a JSON array of its values' text. */
  onReturned(columns: readonly TargetColumn[], rows: readonly (string | undefined)[]): void;
}

export const ormOf = (options: object): OrmTable | undefined => (options as { [ORM]?: OrmTable })[ORM];
