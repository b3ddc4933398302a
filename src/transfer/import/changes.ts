// Gives the caller rows that the server has written or deleted: `result.returned`, and `onChange`.
import { CellSource } from '../../core/cells.js';
import { Owner } from '../../core/owner.js';
import { RowMaker } from '../../formats/rows/row-maker.js';
import type { Value } from '../../formats/rows/rows.js';
import { serverTraits } from '../catalog/session-settings.js';
import type { TargetColumn } from '../catalog/table.js';
import { printedByServer } from '../export/export-rows.js';
import { runCallback } from '../options.js';
import { identifier, printedSql } from '../sql.js';
import type { LoadContext } from './context.js';
import type { Change } from './options.js';

// The core's memory never shrinks, so the values pass through it a few at a time.
const BATCH_CHARACTERS = 256 * 1024;

/** Each row's values as `textsSql` gave them, or nothing where there is no row. */
export type RowTexts = readonly (string | null | undefined)[];

export interface ChangeText {
  before?: string | null | undefined;
  after?: string | null | undefined;
}

/** SQL for these columns' values as one JSON array of strings. `prefix` is a table's alias and a dot. */
export const textsSql = (columns: readonly TargetColumn[], prefix: string): string =>
  `pg_catalog.to_json(ARRAY[${columns.map(({ name }) => printedSql(prefix + identifier(name)))}]::pg_catalog.text[])::pg_catalog.text`;

/** Turns the results of `textsSql` into the JavaScript values that an export would give. */
export function valuesOf({ settings }: LoadContext, of: readonly TargetColumn[], texts: RowTexts): (Value[] | null)[] {
  const owner = new Owner();
  try {
    const columns = of.map(({ name, type }) => ({ name, type, arrival: printedByServer(type) }));
    const maker = new RowMaker(owner, { columns, binary: false, server: serverTraits(settings) });
    const source = new CellSource(owner);
    const values: (Value[] | null)[] = Array(texts.length).fill(null);
    for (let next = 0; next < texts.length; ) {
      const places: number[] = [];
      const cells: (string | null)[] = [];
      for (let size = 0; next < texts.length && size < BATCH_CHARACTERS; next++) {
        const text = texts[next];
        if (!text) continue;
        places.push(next);
        cells.push(...JSON.parse(text));
        size += text.length;
      }
      if (places.length === 0) continue;
      const lengths = Int32Array.from(cells, (text) => text?.length ?? -1);
      const rows = [...maker.rows(source.load(cells.join(''), lengths, places.length, 1))].flat() as Value[][];
      for (const [at, place] of places.entries()) values[place] = rows[at] as Value[];
    }
    return values;
  } finally {
    owner.releaseAll();
  }
}

/** Calls `onChange` for each change. `key` names the columns of `Change.key`. */
export async function reportChanges(
  context: LoadContext,
  key: readonly string[],
  changes: readonly ChangeText[],
): Promise<void> {
  const { table, lease, options } = context;
  for (let from = 0; from < changes.length; from += 1000) {
    const texts = changes.slice(from, from + 1000).flatMap(({ before, after }) => [before, after]);
    const rows = valuesOf(context, table.columns, texts).map(
      (values) => values && Object.fromEntries(table.columns.map(({ name }, at) => [name, values[at] as Value])),
    );
    for (let at = 0; at < rows.length; at += 2) {
      const before = rows[at];
      const after = rows[at + 1];
      const change: Change = {
        action: !after ? 'delete' : before ? 'update' : 'insert',
        key: Object.fromEntries(key.map((name) => [name, (after ?? before)?.[name] as Value])),
        ...(before && { before }),
        ...(after && { after }),
      };
      await runCallback('onChange', lease, () => options.onChange?.(change));
    }
  }
}

/**
 * Reports the rows of a statement as deleted, and counts them. `sqlOf` makes the statement from its select list, in which
 * the table's alias is `stored`. The rows come by COPY, so that memory stays flat.
 */
export async function reportDeleted(
  context: LoadContext,
  key: readonly string[],
  sqlOf: (output: string) => string,
): Promise<number> {
  const { driver, wait, signal } = context.lease;
  signal.throwIfAborted();
  const texts = textsSql(context.table.columns, 'stored.');
  // Citus lets RETURNING call no function that depends on the session.
  const sql =
    context.table.extension === 'citus'
      ? `WITH stored AS (${sqlOf('stored.*')}) SELECT ${texts} FROM stored`
      : sqlOf(texts);
  const channel = driver.copyOut(`COPY (${sql}) TO STDOUT`);
  const decoder = new TextDecoder();
  let rest = '';
  for (let chunk = await wait(channel.read()); chunk; chunk = await wait(channel.read())) {
    const lines = decoder.decode(chunk, { stream: true }).split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() as string;
    // JSON has no control characters, so COPY escapes only its backslashes.
    await reportChanges(
      context,
      key,
      lines.map((line) => ({ before: line.replaceAll('\\\\', '\\') })),
    );
  }
  return channel.rows;
}
