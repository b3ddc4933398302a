// The steps that come before the types of new columns are found. The load adds the rest.
import type { TableReader } from '../../../formats/table.js';
import { type ColumnType, TEXT_TYPE } from '../../../schema/types.js';
import { findColumn } from '../../catalog/table.js';
import { visibleColumns } from '../../restrictions.js';
import type { LoadContext } from '../context.js';
import type { ImportSource } from '../source.js';
import { withoutEmptyCells } from './empty-cells.js';
import { TransformedReader } from './transform.js';

/** `newTypeOf` is for a column that the table lacks so far. */
export function withFirstSteps(
  reader: TableReader,
  source: ImportSource,
  context: LoadContext,
  newTypeOf?: (name: string) => ColumnType | undefined,
): TableReader {
  const { table, options } = context;
  const rows = options.emptyAsDefault ? withoutEmptyCells(reader, !!source.nullIsEmpty) : reader;
  const typeOf = (name: string) =>
    // The result is a value of another table's column, which takes text.
    Object.hasOwn(options.lookup ?? {}, name)
      ? TEXT_TYPE
      : (table.columns.find((column) => column.name === name)?.type ?? newTypeOf?.(name));
  return options.transform ? new TransformedReader(rows, context, typeOf) : rows;
}

/** For when the table has all of its columns. */
export function checkTransformed({ table, options }: LoadContext): void {
  for (const name of Object.keys(options.transform ?? {})) findColumn(visibleColumns(table, options), name);
}
