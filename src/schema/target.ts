// Matches a source's columns to those of a table that exists: by name, by position, or as `columns` says.
import { CopyError, quoted } from '../base/error.js';
import { findRepeated } from './columns.js';
import { type Destination, type Header, type Matcher, type Placement, takesObjects } from './matcher.js';
import {
  type ColumnMapping,
  chooseColumns,
  isList,
  matchKeys,
  matchNames,
  type NameMatch,
  nameFinder,
  namesOf,
  unknownColumn,
} from './names.js';
import { TEXT_TYPE } from './types.js';

export interface Target {
  /** Every column that a source may name. */
  columns: readonly Destination[];
  /** Those that a source with no names fills, in order. */
  positional: readonly string[];
  mapping: ColumnMapping | undefined;
  flatten?: boolean | undefined;
  /** False for a column whose values come from elsewhere, whatever the source has for it. */
  takes?(name: string): boolean;
}

function checkListedColumns(list: readonly (string | null)[], names: readonly string[]): void {
  const listed = list.filter((name) => name !== null);
  const unknown = listed.find((name) => !names.includes(name));
  if (unknown !== undefined) throw unknownColumn(unknown, names);
  const column = findRepeated(listed);
  if (column !== undefined)
    throw new CopyError(`the column ${quoted(column)} is listed twice`, { code: '42701', column });
}

/** The matcher for a file whose path supplies `keys`. Entries in `columns` for those keys do not imply a header. */
function withoutKeys(target: Target, keys: readonly string[]): Matcher {
  const { columns, positional, mapping } = target;
  const renames = isList(mapping) ? undefined : mapping;
  const filled = chooseColumns(
    keys,
    columns.map(({ name }) => name),
    renames,
    false,
  );
  const rest = { ...target, positional: positional.filter((name) => !filled.includes(name)) };
  const matcher = tableMatcher(rest);
  if (!renames || Object.keys(renames).some((entry) => !keys.includes(entry))) return matcher;
  const unmapped = tableMatcher({ ...rest, mapping: undefined });
  return { ...matcher, byHeader: (header) => (header.named ? matcher : unmapped).byHeader(header) };
}

export function tableMatcher(target: Target): Matcher {
  const { columns, positional, mapping, flatten, takes } = target;
  const byName = new Map(columns.map((column) => [column.name, column]));
  const names = [...byName.keys()];
  const list = isList(mapping) ? mapping : undefined;
  const renames = isList(mapping) ? undefined : mapping;
  if (list) checkListedColumns(list, names);
  const byPosition = list ?? positional;
  const destinationOf = (name: string | null) => (name !== null && (takes?.(name) ?? true) && byName.get(name)) || null;
  const findColumn = nameFinder(names);
  const findEntry = nameFinder(Object.keys(renames ?? {}));

  function match({ names: header, named, line, spacers = [] }: Header): NameMatch {
    if (named && !list) {
      const leftOut = Object.fromEntries(spacers.map((at) => [header[at], null]));
      return matchNames(header, names, { ...renames, ...leftOut }, line);
    }
    const refuse = (message: string) => ({
      columns: byPosition,
      errors: [new CopyError(message, { code: '22P04', line })],
    });
    if (renames) return refuse('columns maps the names of a header, and the file has no header');
    if (named && header.length !== byPosition.length)
      return refuse(`the header has ${header.length} names, and columns lists ${byPosition.length}`);
    return { columns: byPosition, errors: [] };
  }

  function columnOf(key: string): string | null | undefined {
    if (list) return list.includes(key) ? key : null;
    const [column] = chooseColumns([key], names, renames, false, flatten);
    return column === null || byName.has(column as string) ? column : undefined;
  }

  return {
    known: {
      columns: list?.filter((name) => name !== null) ?? positional,
      columnOf,
      keepsWhole(key) {
        const column = byName.get(columnOf(key) as string);
        return !!column?.verbatim || takesObjects(column?.type);
      },
    },
    heading: {
      namesColumn: (cell) => (findColumn(cell) ?? findEntry(cell)) !== undefined,
      types: byPosition.map((name) => byName.get(name as string)?.type ?? TEXT_TYPE),
      listed: !!list,
      lacksId(header) {
        const filled = chooseColumns(header, names, renames);
        // A described table does not say which column is a serial, and `inspect` must agree with an import.
        const isId = ({ name, type }: Destination, at: number) =>
          /^int\d/.test(type?.kind ?? '') && (at === 0 || /(^|_)id$/i.test(name));
        return columns.some(
          (column, at) => isId(column, at) && destinationOf(column.name) && !filled.includes(column.name),
        );
      },
    },
    // A list picks exactly its keys, so that it can tell id from _id.
    onlyKeys: list?.filter((name) => name !== null),
    knownNames: (header) => (list || header !== true ? namesOf(byPosition) : undefined),
    byHeader(header) {
      const { columns: found, errors } = match(header);
      return { destinations: found.map(destinationOf), errors };
    },
    forFile(keys) {
      return keys.length > 0 ? withoutKeys(target, keys) : this;
    },
    byFolder(key, entries) {
      const [found = null] = matchKeys([key], names, entries);
      return typeof found === 'string' ? destinationOf(found) : found;
    },
    byKeys(keys): Placement[] {
      const found = list
        ? keys.map((key) => (list.includes(key) ? key : null))
        : matchKeys(keys, names, renames, flatten);
      return found.map((one) => (typeof one === 'string' ? destinationOf(one) : one));
    },
  };
}
