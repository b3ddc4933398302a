// Which of the source's columns a copy reads, and where each one goes.
import { invalidOption } from '../../base/error.js';
import { isList, matchNames } from '../../schema/names.js';
import { findColumn, type Table } from '../catalog/table.js';
import type { SelectedColumn, Selection } from '../export/selection.js';
import { newColumnNames } from '../import/create/create.js';
import type { ImportContext } from '../import/feed.js';
import { targetOf } from '../import/layout.js';

export interface Matched {
  columns: SelectedColumn[];
  /** For each of them, the target's column, or `null`. */
  targets: (string | null)[];
}

const namesOf = (columns: readonly { name: string }[]) => columns.map(({ name }) => name);

function withGenerated({ columns, table }: Selection, generated: readonly SelectedColumn[]): SelectedColumn[] {
  if (!table || generated.length === 0) return columns;
  return [...columns, ...generated].sort((a, b) => table.order.indexOf(a.name) - table.order.indexOf(b.name));
}

/** As with CREATE TABLE AS, a generated column becomes a plain one. A list counts columns as COPY does. */
export function columnsToCreate(selection: Selection, context: ImportContext): Matched {
  const columns = withGenerated(selection, isList(context.options.columns) ? [] : (selection.table?.generated ?? []));
  return { columns, targets: newColumnNames(namesOf(columns), context) };
}

/** A generated column is read only if the target has a plain one for it, which would else stay empty. */
export function matchColumns(selection: Selection, table: Table, { options }: ImportContext): Matched {
  const { mapping, columns: theirs } = targetOf(table, options);
  if (isList(mapping)) {
    if (mapping.length === selection.columns.length) return { columns: selection.columns, targets: [...mapping] };
    throw invalidOption(`the source has ${selection.columns.length} columns, and columns lists ${mapping.length}`);
  }
  const match = (columns: readonly SelectedColumn[]) => matchNames(namesOf(columns), namesOf(theirs), mapping);
  const isWanted = (column: SelectedColumn) => {
    const name = match([...selection.columns, column]).columns.at(-1);
    return !!name && !findColumn(table.columns, name).generated;
  };
  const columns = withGenerated(selection, selection.table?.generated.filter(isWanted) ?? []);
  const { columns: targets, errors } = match(columns);
  if (errors[0]) throw errors[0];
  return { columns, targets };
}
