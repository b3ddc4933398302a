// `lookup`: the source has a customer's name, and the column gets that customer's id.
import { quoted } from '../../../base/error.js';
import type { Problem } from '../../../base/problem.js';
import { CellSource } from '../../../core/cells.js';
import type { Part, Schema, SchemaField, TableReader } from '../../../formats/table.js';
import type { LoadContext } from '../context.js';
import { keyColumnsOf } from '../options.js';
import { CellTexts } from './cell-texts.js';
import type { Answer, LookupTable } from './lookup-table.js';
import { badRowOf, sliceOf, staged } from './stage.js';

export interface LookupSetup {
  name: string;
  table: LookupTable;
  /** The columns that later stages will look up. */
  later: readonly string[];
  /** Stores the rows so far, and leaves the connection free for a query. */
  pause(): Promise<void>;
}

function noSingleMatch({ name, table }: LookupSetup, value: string, count: number): Problem {
  const [code, rows] = count === 0 ? ['LOOKUP_NO_MATCH', 'no row has'] : ['LOOKUP_AMBIGUOUS', `${count} rows have`];
  return { code, reason: `${rows} ${quoted(value)} as its ${quoted(table.by.name)}`, column: name, value };
}

/**
 * In the table that is being loaded, a row can take over a name that was looked up before. For a part, this gives a
 * function that forgets such an answer as its row goes by. A row that is stored with that name already costs nothing.
 */
function answerWatcher(context: LoadContext, table: LookupTable): (part: Part) => ((row: number) => void) | undefined {
  const key = context.options.onConflict ? keyColumnsOf(context.options, context.table) : [];
  if (!table.isTarget || (key.length === 1 && key[0] === table.by.name)) return () => undefined;
  const texts = new CellTexts(context.owner, ({ fields }) =>
    [table.by.name, table.take].flatMap((name) => fields.find((field) => field.name === name) ?? []),
  );
  return (part) => {
    if (!part.schema.fields.some(({ name }) => name === table.by.name)) return undefined;
    const { rows } = texts.read(part);
    return (row) => {
      const [by, taken] = rows[row] ?? [];
      if (by && table.answerFor(by) !== taken) table.forget(by);
    };
  };
}

export function lookedUp(source: TableReader, context: LoadContext, setup: LookupSetup): TableReader {
  const [{ owner }, { name, table, later, pause }] = [context, setup];
  const watcherOf = answerWatcher(context, table);
  const { type } = table.by;
  // The core weeds out what is no value of the type, which would fail the question. Only the server knows its time zone.
  const checked = type.known && type.kind !== 'timestamptz' ? { ...type, modifier: -1 } : undefined;
  const texts = new CellTexts(owner, ({ fields }) => fields.filter((field) => field.name === name), checked);
  const cells = new CellSource(owner);
  let last: { from: Schema; to: Schema } | undefined;

  /** What the server gave needs no respelling. */
  function schemaAfter(from: Schema): Schema {
    const plain = (field: SchemaField) => (field.name === name ? { ...field, spelling: undefined } : field);
    if (last?.from !== from) last = { from, to: { ...from, fields: from.fields.map(plain) } };
    return last.to;
  }

  return staged(source, async function* (given) {
    const [{ batch }, { fields, rows }] = [given, texts.read(given)];
    const [field] = fields;
    const watch = watcherOf(given);
    if (!field) {
      for (let row = 0; watch && row < batch.rows; row++) watch(row);
      return yield given;
    }
    const part = { ...given, schema: schemaAfter(given.schema) };
    table.forgetIfFull();
    const unknown = rows.flatMap((row) => (row?.[0] && table.answerFor(row[0]) === undefined ? row[0] : []));
    if (unknown.length > 0) {
      await pause();
      await table.ask(unknown);
    }

    let [from, found] = [0, [] as (string | null)[]];
    function* flush() {
      if (found.length === 0) return;
      const slice = sliceOf(part, from, from + found.length);
      const lengths = Int32Array.from(found, (text) => text?.length ?? -1);
      const values = cells.load(found.join(''), lengths, found.length, 1);
      const { cell } = field as SchemaField;
      for (let row = 0; row < found.length; row++)
        if (found[row] !== null || !slice.batch.lacks(row, cell)) slice.batch.borrowCell(row, cell, values, row);
      [from, found] = [from + found.length, []];
      yield slice;
    }

    for (const [at, row] of rows.entries()) {
      const text = row?.[0];
      let answer = row ? (text ? table.answerFor(text) : null) : 0;
      // The row that it means may be an earlier one of the source.
      if ((answer === 0 || answer === undefined) && text && table.isTarget) {
        yield* flush();
        await pause();
        await table.ask([text]);
        answer = table.answerFor(text) as Answer;
      }
      if (typeof answer !== 'number') {
        found.push(answer ?? null);
        watch?.(at);
        continue;
      }
      yield* flush();
      yield badRowOf(part, at, noSingleMatch(setup, batch.cell(at, field.cell) ?? '', answer), [name, ...later]);
      from = at + 1;
    }
    yield* flush();
  });
}
