// Which of the table's columns an import fills, and from where.

import { CopyError, quoted } from '../../base/error.js';
import { problemError } from '../../base/problem.js';
import type { CoreType } from '../../core/kinds.js';
import type { PlannedColumn } from '../../core/plan.js';
import type { Spelling } from '../../core/spelling.js';
import { textOfValue } from '../../drivers/parameters.js';
import { unstorable } from '../../formats/rows/row-packer.js';
import type { Schema } from '../../formats/table.js';
import { findColumn, type Table, type TargetColumn } from '../catalog/table.js';
import type { Wire } from '../options.js';
import { visibleColumns } from '../restrictions.js';
import type { LoadContext } from './context.js';
import type { ImportOptions } from './options.js';

export interface FilledColumn {
  column: TargetColumn;
  source: PlannedColumn['source'];
  fallback?: PlannedColumn['fallback'];
  spelling?: Spelling | undefined;
  /** For a binary batch that mixes text and binary cells: 'text', or the type whose binary form this cell has. */
  holds?: 'text' | CoreType | undefined;
  /** The cell is a value of another table's column. */
  isLookedUp?: boolean;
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
  /** A cell with this text gets its column's default, which only text COPY can do. */
  defaultMarker?: string | undefined;
}

/** Whether a stage gets the column as text for the server to read. No value may fail the stage's own COPY. */
export function isStagedAsText(
  { column, source, holds, isLookedUp }: FilledColumn,
  layout: Layout,
  wire: Wire,
): boolean {
  const { type, serverChecks } = column;
  if (wire === 'text' || isLookedUp) return true;
  // Rows in binary form cannot turn to text for a value that the core is unsure of.
  if (layout.binary) return typeof source !== 'number' || holds === 'text';
  return !type.known || (!!type.array && serverChecks);
}

export function sameColumns({ columns: a }: Layout, { columns: b }: Layout): boolean {
  return a === b || (a.length === b.length && a.every(({ column }, index) => column === b[index]?.column));
}

function constantColumn(table: Table, name: string, value: unknown, zone: string | undefined): ConstantColumn {
  const column = findColumn(table.columns, name);
  if (column.generated)
    throw new CopyError(`the column ${quoted(name)} is generated, and cannot be set`, { code: '428C9', column: name });
  const constant = textOfValue(value, column.type, `set, column ${quoted(name)}`, name, { zone });
  const reason = unstorable(constant ?? '');
  if (reason) throw problemError({ code: '22021', reason, column: name });
  return { column, source: { constant } };
}

export const constantColumns = (table: Table, { set = {}, zone }: ImportOptions): ConstantColumn[] =>
  Object.entries(set).map(([name, value]) => constantColumn(table, name, value, zone));

/** The source's fields, and then the columns of `set`. */
export function createLayout({ table, options }: LoadContext, { fields, binary = false }: Schema): Layout {
  const visible = visibleColumns(table, options);
  const fromSource = fields.map(({ name, cell, spelling, holds }) => ({
    column: findColumn(visible, name),
    source: cell,
    spelling,
    holds,
    isLookedUp: Object.hasOwn(options.lookup ?? {}, name),
  }));
  return { columns: [...fromSource, ...constantColumns(table, options)], binary };
}
