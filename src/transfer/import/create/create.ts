// Makes a table for a source, with the narrowest types that hold all of it, and loads it.
//
// The types are guessed from the first megabytes, and the rows then load typed and binary, as into any
// table. Every cell is still surveyed, and every row is kept in a spool. If a late value breaks the guess,
// as "n.a." does in a column of numbers, the rest is only surveyed. The table is then made again with the
// right types, and loaded from the spool. So no source is loaded more than twice, and a column that ends
// as text has every cell as the source had it.

import { quoted } from '../../../base/error.js';
import { findColumn } from '../../catalog/table.js';
import { visibleColumns } from '../../confinement.js';
import { identifier } from '../../sql.js';
import type { ImportContext } from '../context.js';
import { readTarget } from '../context.js';
import type { Loaded, LoadSetup } from '../load.js';
import { Load } from '../load.js';
import { matchTable } from '../match.js';
import type { ImportSource } from '../source.js';
import { TransformedReader } from '../transform.js';
import { NewNames } from './names.js';
import { Shelf } from './shelf.js';
import { Spool } from './spool.js';
import type { NewColumn } from './sql.js';
import { createSql } from './sql.js';
import type { TypedColumn } from './trial.js';
import { Trial } from './trial.js';

export interface NewTable {
  sql: string;
  /** Whether the import is a savepoint in the caller's transaction. */
  nested: boolean;
}

/** Only a transform's results are unknown, and those are text that the server can cast. */
async function loadWithKnownTypes(
  context: ImportContext,
  { sql, nested }: NewTable,
  source: ImportSource,
  columns: NewColumn[],
  setup: LoadSetup,
) {
  const { lease, options } = context;
  const target = await readTarget(context, sql, nested, createSql(sql, columns, options));
  const load = await Load.begin(target, setup);
  const reader = await source.open(await matchTable(target), target);
  if (!options.transform) return load.run(reader);

  const transformed = new TransformedReader(reader, context);
  const loaded = await load.run(transformed);
  const changes = Object.keys(options.transform).flatMap((name) => {
    const [column, type] = [identifier(name), transformed.typeOfResults(name)];
    return type === 'text' ? [] : `ALTER ${column} TYPE ${type} USING ${column}::${type}`;
  });
  if (changes.length > 0) await lease.wait(lease.driver.query(`ALTER TABLE ${target.table.sql} ${changes.join(', ')}`));
  return loaded;
}

function warnOfDoubts({ warnings }: ImportContext, columns: readonly TypedColumn[]): void {
  for (const { name, doubt, warning } of columns) {
    if (warning) warnings.add(...warning);
    if (!doubt) continue;
    const reason = `${quoted(doubt.example)} can be read two ways: set ${doubt.option}`;
    warnings.add('KEPT_AS_TEXT', `${quoted(name)} stays text, since ${reason}`);
  }
}

export async function loadNewTable(
  context: ImportContext,
  table: NewTable,
  source: ImportSource,
  setup: LoadSetup,
): Promise<Loaded> {
  const known = await source.newColumns?.();
  if (known) return loadWithKnownTypes(context, table, source, known, setup);

  const { lease, owner, options } = context;
  const [names, shelf, rejects] = [new NewNames(context), new Shelf(lease), options.onError === 'reject'];
  const reader = await source.open(names, undefined);
  if (reader.typed && reader.schema && !options.transform) {
    const { fields } = reader.schema;
    const guesses = reader.chooseTypes(fields, []);
    const typeOf = (name: string) => guesses[fields.findIndex((field) => field.name === name)]?.type ?? 'text';
    const columns = names.columns.map((name) => ({ name, type: typeOf(name) }));
    const target = await readTarget(context, table.sql, table.nested, createSql(table.sql, columns, options));
    return (await Load.begin(target, setup)).run(reader);
  }
  const rows = options.transform ? new TransformedReader(reader, context) : reader;
  const trial = new Trial(rows, names, new Spool(owner, shelf, rejects), context, setup.onRead);

  const attempt = async (before = '') => {
    const columns = trial.columns();
    const target = await readTarget(context, table.sql, table.nested, before + createSql(table.sql, columns, options));
    const load = await Load.begin(target, setup);
    shelf.pause = load.pause;
    return { columns, target, loaded: await load.run(trial.reader(columns)) };
  };
  try {
    // A reject cannot be taken back, and whether two keys are equal depends on their type.
    await trial.survey(rejects || !!options.onConflict);
    let { columns, target, loaded } = await attempt();
    if (!trial.fits(columns)) {
      await trial.survey(true);
      ({ target, loaded } = await attempt(`DROP TABLE ${target.table.sql}; `));
    }
    for (const name of Object.keys(options.transform ?? {})) findColumn(visibleColumns(target.table, options), name);
    warnOfDoubts(context, trial.columns());
    await shelf.clear();
    return loaded;
  } finally {
    await shelf.close();
  }
}
