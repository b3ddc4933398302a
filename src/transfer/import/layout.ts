// Which of the table's columns an import fills, and from where.
import { CopyError, quoted } from '../../base/error.js';
import { problemError } from '../../base/problem.js';
import type { CoreType } from '../../core/kinds.js';
import type { LocalStyle, PlannedColumn } from '../../core/plan.js';
import { textOfValue } from '../../drivers/parameters.js';
import { unstorable } from '../../formats/rows/row-packer.js';
import { isList } from '../../schema/names.js';
import { checkListedColumns, type Target } from '../../schema/target.js';
import { TEXT_TYPE } from '../../schema/types.js';
import { findColumn, type Table, type TableColumn } from '../catalog/table.js';
import { visibleColumns } from '../confinement.js';
import type { ImportContext } from './feed.js';
import type { ImportOptions } from './options.js';
import { isTransformed } from './transform.js';

export interface FilledColumn {
  column: TableColumn;
  source: PlannedColumn['source'];
  fallback?: PlannedColumn['fallback'];
  local?: LocalStyle | undefined;
  /** For a binary batch whose cells are of both sorts: text, or the binary form of this type. */
  holds?: 'text' | CoreType | undefined;
}

interface ConstantColumn extends FilledColumn {
  source: { constant: string | null };
}

export const isAlwaysNull = ({ source }: FilledColumn): boolean =>
  typeof source !== 'number' && source.constant === null;

export interface Layout {
  columns: FilledColumn[];
  /** The batches hold binary forms, which only the server will check. */
  binary: boolean;
  /** A later row may need other columns. */
  mayChange?: boolean;
  /** A cell with this text gets its column's default, which only text COPY can do. */
  defaultMarker?: string | undefined;
}

export function sameColumns({ columns: a }: Layout, { columns: b }: Layout): boolean {
  return a === b || (a.length === b.length && a.every(({ column }, index) => column === b[index]?.column));
}

export function targetOf(table: Table, options: ImportOptions): Target {
  const { columns: mapping, set = {} } = options;
  const columns = visibleColumns(table, options);
  if (isList(mapping))
    checkListedColumns(
      mapping,
      columns.map(({ name }) => name),
    );
  const positional = columns.filter(({ name, generated }) => !generated && !Object.hasOwn(set, name));
  // A transformed column may be written in any way, which then says nothing of the header.
  const asRead = columns.map((column) =>
    isTransformed(options, column.name) ? { ...column, type: TEXT_TYPE } : column,
  );
  return { columns: asRead, positional: positional.map(({ name }) => name), mapping };
}

function constantColumn(table: Table, name: string, value: unknown): ConstantColumn {
  const column = findColumn(table.columns, name);
  if (column.generated)
    throw new CopyError(`the column ${quoted(name)} is generated, and cannot be set`, { code: '428C9', column: name });
  const constant = textOfValue(value, column.type, `set, column ${quoted(name)}`, name);
  const reason = unstorable(constant ?? '');
  if (reason) throw problemError({ code: '22021', reason, column: name });
  return { column, source: { constant } };
}

export const constantColumns = (table: Table, { set = {} }: ImportOptions): ConstantColumn[] =>
  Object.entries(set).map(([name, value]) => constantColumn(table, name, value));

/** `targets` has a column, or `null`, for each of the source's. */
export function createLayout(
  { options, warnings }: ImportContext,
  table: Table,
  targets: readonly (string | null)[],
): Layout {
  const { set = {} } = options;
  const visible = visibleColumns(table, options);
  const fromSource = targets.flatMap((name, source): FilledColumn[] => {
    if (name === null || Object.hasOwn(set, name)) return [];
    const column = findColumn(visible, name);
    if (!column.generated) return [{ column, source }];
    warnings.add(
      'GENERATED_COLUMN',
      `the source's values for ${quoted(name)} were left out, since that column is generated`,
    );
    return [];
  });
  return { columns: [...fromSource, ...constantColumns(table, options)], binary: false };
}
