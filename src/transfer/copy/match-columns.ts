// Which of the source's columns a copy reads, and where each one goes.

import { invalidOption } from '../../base/error.js';
import type { Matcher } from '../../schema/matcher.js';
import { isList, matchNames } from '../../schema/names.js';
import { findColumn } from '../catalog/table.js';
import type { SelectedColumn, Selection } from '../export/selection.js';
import type { ImportContext, LoadContext } from '../import/context.js';
import { addedColumnNames, newColumnNames } from '../import/create/names.js';
import { visibleColumns } from '../restrictions.js';

export interface CopiedColumns {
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
export function columnsToCreate(
  selection: Selection,
  context: ImportContext,
  existing?: readonly string[],
): CopiedColumns {
  const columns = withGenerated(selection, isList(context.options.columns) ? [] : (selection.table?.generated ?? []));
  return {
    columns,
    targets: existing
      ? addedColumnNames(namesOf(columns), existing, context)
      : newColumnNames(namesOf(columns), context),
  };
}

/** A generated column is read only if the target has a plain one for it, which would else stay empty. */
export function columnsToFill(selection: Selection, matcher: Matcher, { table, options }: LoadContext): CopiedColumns {
  const { columns: mapping } = options;
  if (isList(mapping) && mapping.length !== selection.columns.length)
    throw invalidOption(`the source has ${selection.columns.length} columns, and columns lists ${mapping.length}`);
  const isWanted = (column: SelectedColumn) => {
    if (isList(mapping)) return false;
    const theirs = namesOf(visibleColumns(table, options));
    const name = matchNames(namesOf([...selection.columns, column]), theirs, mapping).columns.at(-1);
    return !!name && !findColumn(table.columns, name).generated;
  };
  const columns = withGenerated(selection, selection.table?.generated.filter(isWanted) ?? []);
  const { destinations, errors } = matcher.byHeader({ names: namesOf(columns), named: true });
  if (errors[0]) throw errors[0];
  return { columns, targets: destinations.map((destination) => destination?.name ?? null) };
}
