// `addColumns`: adds the source's columns that the table lacks, with the types that `create` would give them. An
// existing table cannot be dropped and loaded again after a wrong guess, so the types are inferred from the whole
// source first.
import { Spool } from '../../../formats/spool.js';
import { TypeInference, warnOfAmbiguities } from '../../../formats/type-inference.js';
import { type KnownKeys, type Matcher, takesObjects } from '../../../schema/matcher.js';
import { isList } from '../../../schema/names.js';
import { type Target, tableMatcher } from '../../../schema/target.js';
import { restrictionsOf } from '../../restrictions.js';
import { identifier } from '../../sql.js';
import { type ImportContext, type LoadContext, readTarget } from '../context.js';
import { Load, type Loaded } from '../load.js';
import type { ImportSource } from '../source.js';
import { checkTransformed, withFirstSteps } from '../steps/first-steps.js';
import type { LoadSetup } from '../table-run.js';
import { GivenTypes } from './given-types.js';
import { addedColumnNames, styled } from './names.js';
import { ImportSpillStore } from './spill-store.js';
import { type NewColumn, setColumns } from './sql.js';

/** Matches as the table would, and makes a column of each name that is left over. */
export function growingMatcher(
  target: Target,
  context: ImportContext & Partial<LoadContext>,
  given: GivenTypes,
  added: string[],
  ofName: readonly string[] = [],
): Matcher {
  const { table, options } = context;
  const renames: Record<string, string> = Object.create(null);
  const whole = () =>
    tableMatcher({
      ...target,
      columns: [...target.columns, ...added.map((name) => given.destination(name))],
      mapping:
        isList(target.mapping) || Object.keys(renames).length === 0
          ? target.mapping
          : { ...renames, ...target.mapping },
    });
  const current = () => whole().forFile?.(ofName) as Matcher;
  function grow(names: readonly string[], isHeader: boolean, by: ImportContext = context): void {
    const existing = [...(table?.columns ?? []).map(({ name }) => name), ...added];
    const fresh = names.filter((name) => !(name in renames));
    for (const [at, name] of addedColumnNames(fresh, existing, by, isHeader).entries()) {
      if (name === null || restrictionsOf(options)?.canSee(name) === false) continue;
      added.push(name);
      // A header's names match the new columns by the rule that named them. A key may appear alone in a later row, so
      // its column is recorded.
      if (!isHeader) renames[fresh[at] as string] = name;
    }
  }
  if (isList(target.mapping)) grow([], true);
  const known = () => current().known as KnownKeys;
  const newName = (key: string) => styled(key, options);
  return {
    ...current(),
    known: {
      columns: known().columns,
      columnOf: (key) => known().columnOf(key),
      keepsWhole: (key) => known().keepsWhole(key) || takesObjects(given.typeOf(newName(key))),
      newName,
    },
    byHeader(header) {
      if (header.named)
        grow(
          header.names.filter((_, at) => !header.spacers?.includes(at)),
          true,
        );
      return current().byHeader(header);
    },
    forFile: (keys) => growingMatcher(target, context, given, added, keys),
    byFolder(key, columns) {
      grow([key], false, { ...context, options: { ...options, columns } });
      return whole().byFolder?.(key, key in renames ? { [key]: renames[key] as string } : columns) ?? null;
    },
    byKeys(keys) {
      grow(keys, false);
      return current().byKeys(keys);
    },
  };
}

async function alter(context: LoadContext, columns: readonly NewColumn[], given: GivenTypes): Promise<LoadContext> {
  const { table, nested } = context;
  const additions = columns.map(({ name, type }) => `ADD ${identifier(name)} ${given.sqlOf(name) ?? type}`);
  return additions.length > 0
    ? readTarget(context, table.sql, nested, `ALTER TABLE ${table.sql} ${additions}`)
    : context;
}

/** Adds the columns, and warns of them. `ofSet` has the columns already added for `set`, which the warning also lists. */
async function withColumns(
  context: LoadContext,
  columns: readonly NewColumn[],
  given: GivenTypes,
  ofSet: readonly NewColumn[],
): Promise<LoadContext> {
  given.checkAllUsed([...context.table.columns, ...columns].map(({ name }) => name));
  const target = await alter(context, columns, given);
  checkTransformed(target);
  const names = [...ofSet, ...columns].map(({ name }) => identifier(name));
  context.warnings.add('COLUMNS_ADDED', `these columns were added: ${names.join(', ')}`, { count: names.length });
  return target;
}

export async function loadWithMoreColumns(found: LoadContext, source: ImportSource, setup: LoadSetup): Promise<Loaded> {
  const given = await GivenTypes.read(found);
  // These come first, since a load cannot begin without them.
  const ofSet = setColumns(found.options).filter(({ name }) => !found.table.columns.some((one) => one.name === name));
  const context = await alter(found, ofSet, given);
  const { lease, owner, options, table } = context;
  const known = await source.newColumns?.(table.columns.map(({ name }) => name));
  if (known) {
    const target = await withColumns(context, known, given, ofSet);
    const load = await Load.begin(target, setup);
    return load.run(withFirstSteps(await source.open(await load.matcher(), target), source, target));
  }

  const added: string[] = [];
  const first = await Load.begin(context, setup);
  const reader = await source.open(growingMatcher(await first.target(), context, given, added), context);
  const rows = withFirstSteps(reader, source, context, given.typeOf);
  if (reader.schema && !reader.schema.keyed && added.length === 0) {
    await withColumns(context, [], given, ofSet);
    return first.run(rows);
  }

  const spillStore = new ImportSpillStore(lease);
  const rejects = options.onError === 'reject';
  const inference = new TypeInference(rows, new Spool(owner, spillStore, rejects), {
    names: () => [...table.columns.map(({ name }) => name), ...added],
    givenType: (name) => (added.includes(name) ? given.sqlOf(name) : ''),
    maxBadRows: rejects ? (options.maxRejects ?? Infinity) : 0,
    onRead: setup.onRead,
  });
  try {
    await inference.collectStats(Infinity);
    const columns = inference.columns();
    const load = await Load.begin(await withColumns(context, columns.slice(table.columns.length), given, ofSet), setup);
    spillStore.endCopy = load.endCopy;
    const loaded = await load.run(inference.reader(columns));
    warnOfAmbiguities(columns, context.warnings);
    await spillStore.clear();
    return loaded;
  } finally {
    await spillStore.close();
  }
}
