// Gives each column of dates the rules for its zones and its short years, which the core then applies.
import { problemError } from '../../../base/problem.js';
import { FREE_TEXT } from '../../../core/kinds.js';
import { isBad, type Schema, type TableReader } from '../../../formats/table.js';
import { convertCell } from '../../../schema/spelling.js';
import { onlyZones, withTimeRules } from '../../../schema/times.js';
import { valueProblem } from '../../../schema/value-faults.js';
import type { LoadContext } from '../context.js';
import { constantColumns } from '../layout.js';
import type { ImportFileOptions } from '../options.js';

/** The options, with the time rules applied to the values of `set` as they would be in a row. */
export function withTimeRulesInSet({ table, options, settings }: LoadContext): LoadContext['options'] {
  const given = { zone: options.zone, sessionZone: settings.TimeZone };
  const converted = constantColumns(table, options).flatMap(({ column, source: { constant } }) => {
    const spelling = withTimeRules(onlyZones(column.type), column.type, given);
    if (!spelling || !constant) return [];
    const { fault, text } = convertCell(constant, { type: FREE_TEXT, spelling });
    if (fault) throw problemError(valueProblem(fault, column, undefined, constant));
    return [[column.name, text]];
  });
  return converted.length > 0 ? { ...options, set: { ...options.set, ...Object.fromEntries(converted) } } : options;
}

export function withTimes(source: TableReader, { table, options, settings }: LoadContext): TableReader {
  const { zone, dialect, lookup = {} } = options as typeof options & Pick<ImportFileOptions, 'dialect'>;
  const given = { zone, firstYear: dialect?.firstYear, sessionZone: settings.TimeZone };
  const types = new Map(table.columns.map(({ name, type }) => [name, Object.hasOwn(lookup, name) ? undefined : type]));
  const known = new WeakMap<Schema, Schema>();
  function timed(schema: Schema): Schema {
    if (schema.binary) return schema;
    if (!known.has(schema)) {
      const fields = schema.fields.map((field) => {
        const type = types.get(field.name);
        return { ...field, spelling: withTimeRules(field.spelling ?? onlyZones(type), type, given) };
      });
      known.set(schema, { ...schema, fields });
    }
    return known.get(schema) as Schema;
  }
  return {
    get schema() {
      return source.schema && timed(source.schema);
    },
    chooseTypes: (fields, columnStats) => source.chooseTypes(fields, columnStats),
    async next() {
      const next = await source.next();
      if (!next || !isBad(next)) return next && { ...next, schema: timed(next.schema) };
      const { cells } = next;
      return cells ? { ...next, cells: { ...cells, part: { ...cells.part, schema: timed(cells.part.schema) } } } : next;
    },
  };
}
