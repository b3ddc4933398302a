// The options in a Drizzle table's terms, and their translation into the database's.
import { checkRecord, invalidOption, quoted } from '../base/error.js';
import type { DeleteMissing, ImportOptions, ImportResult, OnConflict } from '../transfer/import/options.js';
import { checkImportOptions } from '../transfer/import/options.js';
import type { OrmTable } from '../transfer/import/orm.js';
import { identifier } from '../transfer/sql.js';
import { type DrizzleTable, type Field, isSql, type Table } from './table.js';

/** These options would bypass a column's custom type, or change what the table declares. */
const REFUSED = [
  'columns',
  'transform',
  'lookup',
  'flatten',
  'emptyAsDefault',
  'zone',
  'create',
  'addColumns',
  'names',
  'types',
] as const;

const KEY_LISTS = ['keys', 'update', 'keep', 'match'] as const;

export type KeyOf<T extends DrizzleTable> = keyof T['$inferSelect'] & string;

type ConflictOf<Key> = Omit<OnConflict, (typeof KEY_LISTS)[number] | 'ifNewer'> & {
  [List in (typeof KEY_LISTS)[number]]?: readonly Key[] | undefined;
} & { ifNewer?: Key | undefined };

export interface DrizzleImportOptions<T extends DrizzleTable, Returned extends KeyOf<T> = KeyOf<T>>
  extends Omit<ImportOptions, (typeof REFUSED)[number] | 'set' | 'onConflict' | 'deleteMissing' | 'returning'> {
  /** Values for every row, whatever the row says. */
  set?: Partial<T['$inferInsert']> | undefined;
  onConflict?: ConflictOf<KeyOf<T>> | undefined;
  /** Delete the stored rows whose key the rows lack, among those that match `where`. */
  deleteMissing?:
    | boolean
    | (Omit<DeleteMissing, 'where'> & { where?: Partial<T['$inferSelect']> | undefined })
    | undefined;
  /** The properties whose stored values come back in `result.returned`. */
  returning?: readonly Returned[] | undefined;
}

export interface DrizzleImportResult<T extends DrizzleTable, Returned extends KeyOf<T> = KeyOf<T>>
  extends Omit<ImportResult, 'returned'> {
  /** With `returning`: an object for each row, as Drizzle would select it, or `null` for one that was not stored. */
  returned?: (Pick<T['$inferSelect'], Returned> | null)[];
}

export function translateOptions(table: Table, given: ImportOptions): ImportOptions {
  checkRecord('options', given);
  const refused = REFUSED.find((name) => given[name]);
  if (refused)
    throw invalidOption(
      `${refused} does not go with a Drizzle table`,
      'Change the rows in JavaScript, or give wrap(db) to the importRows of pg-copy-wasm.',
    );
  checkImportOptions(given);

  const nameOf = (key: string) => table.field(key).name;
  const byColumn = (values: object, convert: 'toDriver' | 'toStored') =>
    Object.fromEntries(
      Object.entries(values).map(([key, value]) => {
        const field = table.field(key);
        return [field.name, value === undefined ? value : field[convert](value)];
      }),
    );
  const { set, onConflict, deleteMissing, returning } = given;
  const options = { ...given, set: set && byColumn(set, 'toStored'), returning: returning?.map(nameOf) };
  if (onConflict) {
    options.onConflict = { ...onConflict, ifNewer: onConflict.ifNewer && nameOf(onConflict.ifNewer) };
    for (const list of KEY_LISTS) options.onConflict[list] = onConflict[list]?.map(nameOf);
  }
  if (typeof deleteMissing === 'object' && deleteMissing.where) {
    if (isSql(deleteMissing.where))
      throw invalidOption('deleteMissing.where maps properties to the values that they equal, and takes no sql');
    options.deleteMissing = { ...deleteMissing, where: byColumn(deleteMissing.where, 'toDriver') };
  }
  return options;
}

function expressionSql(table: Table, { key }: Field, expression: object): string {
  const { sql, params } = table.dialect.sqlToQuery(expression);
  if (params.length > 0)
    throw invalidOption(
      `the $onUpdate of ${quoted(key)} gives an sql expression with parameters`,
      'Write the values into the expression, or list the property in onConflict.keep.',
    );
  // Drizzle names a column by its table, which the import's statements know only by an alias.
  const name = identifier(table.name.name);
  if (!sql.includes(`${name}.`)) return sql;
  const { schema } = table.name;
  const bare = schema ? sql.replaceAll(`${identifier(schema)}.${name}.`, () => `${name}.`) : sql;
  return `SELECT ${bare} FROM (SELECT stored.*) ${name}`;
}

/** As in `onConflictDoUpdate`, each `$onUpdate` is called once for all the updated rows. `options` are translated. */
export function updatedValues(table: Table, { onConflict, set = {} }: ImportOptions): OrmTable['onUpdate'] {
  if (onConflict?.action !== 'update') return new Map();
  const isSet = (name: string) => Object.hasOwn(set, name) && (onConflict.update?.includes(name) ?? true);
  const fields = table.fields.filter(
    ({ name, column }) => column.onUpdateFn && !onConflict.keep?.includes(name) && !isSet(name),
  );
  return new Map(
    fields.map((field) => {
      const value = field.column.onUpdateFn?.() ?? null;
      const made = isSql(value)
        ? { sql: expressionSql(table, field, value.getSQL()) }
        : { value: field.toStored(value) };
      return [field.name, made];
    }),
  );
}
