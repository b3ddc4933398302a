// Makes a table for a source, with the narrowest types that hold all of it, and loads it.
//
// The types are guessed from the first megabytes, and the rows then load typed and binary, as into any table.
// Statistics are still collected on every cell, and every row is kept in a spool. If a late value breaks the guess, as
// "n.a." does in a column of numbers, loading stops and the rest is read only for its statistics. The table is then
// made again with the right types, and loaded from the spool. So no source is loaded more than twice, and a column that
// ends as text has every cell as the source had it.

import { invalidOption } from '../../../base/error.js';
import { SEGMENT_BYTES, Spool } from '../../../formats/spool.js';
import { statedColumns, TypeInference, warnOfAmbiguities } from '../../../formats/type-inference.js';
import type { Matcher } from '../../../schema/matcher.js';
import { identifier } from '../../sql.js';
import type { ImportContext } from '../context.js';
import { readTarget } from '../context.js';
import type { Loaded } from '../load.js';
import { Load } from '../load.js';
import type { ImportSource } from '../source.js';
import { checkTransformed } from '../steps/first-steps.js';
import { TransformedReader } from '../steps/transform.js';
import type { LoadSetup } from '../table-run.js';
import { growingMatcher } from './add-columns.js';
import { GivenTypes } from './given-types.js';
import { NewNames } from './names.js';
import { ImportSpillStore } from './spill-store.js';
import type { NewColumn } from './sql.js';
import { createSql, nothingToCreate } from './sql.js';

export interface NewTable {
  sql: string;
  /** Whether the import is a savepoint in the caller's transaction. */
  nested: boolean;
}

/**
 * For a source that knows its own types. A transformed column is loaded as text, and then cast to the type of the
 * results.
 */
async function loadWithKnownTypes(
  context: ImportContext,
  { sql, nested }: NewTable,
  source: ImportSource,
  columns: NewColumn[],
  setup: LoadSetup,
  given: GivenTypes,
) {
  const { lease, options } = context;
  const target = await readTarget(context, sql, nested, createSql(sql, columns, options, given));
  given.checkAllUsed(target.table.columns.map(({ name }) => name));
  const load = await Load.begin(target, setup);
  const reader = await source.open(await load.matcher(), target);
  if (!options.transform) return load.run(reader);

  const transformed = new TransformedReader(reader, context, given.typeOf);
  const loaded = await load.run(transformed);
  const changes = Object.keys(options.transform).flatMap((name) => {
    const column = identifier(name);
    const type = transformed.typeOfResults(name);
    return type === 'text' || given.sqlOf(name) ? [] : `ALTER ${column} TYPE ${type} USING ${column}::${type}`;
  });
  if (changes.length > 0) await lease.wait(lease.driver.query(`ALTER TABLE ${target.table.sql} ${changes.join(', ')}`));
  return loaded;
}

/** The first file makes the columns. A later one finds them by name, as it would in a table, and may add more. */
function forSeveralFiles(names: NewNames, context: ImportContext, given: GivenTypes): Matcher {
  const takes = (name: string) => !Object.hasOwn(context.options.set ?? {}, name);
  const later = () => {
    const target = { columns: [], positional: names.columns.filter(takes), mapping: context.options.columns, takes };
    return growingMatcher(target, context, given, names.columns);
  };
  const more: Pick<Matcher, 'forFile' | 'byFolder'> = {
    forFile: (keys) =>
      names.columns.length > 0 ? { ...(later().forFile?.(keys) as Matcher), heading: undefined } : names,
    byFolder: (key, mapping) => later().byFolder?.(key, mapping) ?? null,
  };
  return Object.assign(names, more);
}

export async function loadNewTable(
  context: ImportContext,
  table: NewTable,
  source: ImportSource,
  setup: LoadSetup,
): Promise<Loaded> {
  if (Object.keys(context.options.lookup ?? {}).length > 0)
    throw invalidOption('lookup needs a table that exists, and create would have to make it');
  const given = await GivenTypes.read(context);
  const known = await source.newColumns?.();
  if (known) return loadWithKnownTypes(context, table, source, known, setup, given);

  const { lease, owner, options } = context;
  const names = new NewNames(context, given);
  const spillStore = new ImportSpillStore(lease);
  const rejects = options.onError === 'reject';
  const reader = await source.open(forSeveralFiles(names, context, given), undefined);
  const stated = !options.transform && statedColumns(reader, names.columns);
  if (stated) {
    const target = await readTarget(context, table.sql, table.nested, createSql(table.sql, stated, options, given));
    given.checkAllUsed(names.columns);
    return (await Load.begin(target, setup)).run(reader);
  }
  const rows = options.transform ? new TransformedReader(reader, context, given.typeOf) : reader;
  const inference = new TypeInference(rows, new Spool(owner, spillStore, rejects), {
    names: () => names.columns,
    givenType: given.sqlOf,
    maxBadRows: rejects ? (options.maxRejects ?? Infinity) : 0,
    onRead: setup.onRead,
  });

  const attempt = async (before = '') => {
    const columns = inference.columns();
    const target = await readTarget(
      context,
      table.sql,
      table.nested,
      before + createSql(table.sql, columns, options, given),
    );
    const load = await Load.begin(target, setup);
    spillStore.endCopy = load.endCopy;
    return { columns, target, loaded: await load.run(inference.reader(columns)) };
  };
  try {
    // These options rule out a second load: a reject cannot be taken back, a row is validated only once, and whether
    // two keys are equal depends on their type.
    const readsOnce = rejects || options.onConflict || options.filter || options.validate;
    await inference.collectStats(readsOnce ? Infinity : SEGMENT_BYTES);
    if (names.columns.length === 0) throw nothingToCreate();
    let { columns, target, loaded } = await attempt();
    if (!inference.fits(columns)) {
      await inference.collectStats(Infinity);
      ({ target, loaded } = await attempt(`DROP TABLE ${target.table.sql}; `));
    }
    checkTransformed(target);
    given.checkAllUsed(names.columns);
    warnOfAmbiguities(inference.columns(), context.warnings);
    await spillStore.clear();
    return loaded;
  } finally {
    await spillStore.close();
  }
}
