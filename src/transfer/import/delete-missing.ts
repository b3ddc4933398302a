// `deleteMissing`: notes the key of every row of the source, and at the end deletes the stored rows with other keys.
//
// Only the server can tell which keys are equal, so it must have them all at once. The last few megabytes go as
// parameters. Earlier ones wait in a large object, which unlike a temporary table needs no privilege.
import { encodeText } from '../../base/bytes.js';
import { CopyError, invalidOption, quoted } from '../../base/error.js';
import { describeProblem, type Problem } from '../../base/problem.js';
import type { Parameter, QueryResult } from '../../drivers/driver.js';
import type { BadRow, Part, Schema } from '../../formats/table.js';
import { findColumn, storedRowsSql, type TargetColumn } from '../catalog/table.js';
import { confinementOf } from '../confinement.js';
import { identifier, textArray } from '../sql.js';
import { conditionsSql } from '../where.js';
import type { LoadContext } from './context.js';
import { castSql } from './merge/query.js';
import { keyColumnsOf } from './options.js';
import { CellTexts } from './stages/cell-texts.js';

const HELD_CHARACTERS = 4 * 1024 * 1024;

function unreadableKey(problem: Problem): CopyError {
  const { line, column, value } = problem;
  const message = `deleteMissing cannot tell which stored row a bad row means. On ${describeProblem(problem)}`;
  return new CopyError(message, { code: 'UNREADABLE_KEY', line, column, value, hint: 'Correct that row.' });
}

export class SourceKeys {
  readonly #context: LoadContext;
  /** Those that the source supplies. The rest of the key is in `set`. */
  readonly #columns: TargetColumn[];
  /** The condition for the stored rows that the source speaks for. */
  readonly scopeSql: string;
  /** For each column: the arrays' elements that are held here, and where earlier arrays lie in the large object. */
  readonly #lists: { held: string[]; starts: number[]; lengths: number[] }[];
  #characters = 0;
  #object: string | undefined;
  #objectBytes = 0;

  constructor(context: LoadContext) {
    const { table, options } = context;
    const { set = {}, deleteMissing } = options;
    const key = keyColumnsOf(options, table);
    if (key.length === 0)
      throw new CopyError(`the table ${quoted(table.name)} has no primary key: give onConflict.keys`, {
        code: '42P10',
      });
    this.#context = context;
    this.#columns = key.filter((name) => !Object.hasOwn(set, name)).map((name) => findColumn(table.columns, name));
    if (this.#columns.length === 0) throw invalidOption('deleteMissing needs a column of the key that is not in set');
    this.#lists = this.#columns.map(() => ({ held: [], starts: [], lengths: [] }));
    // With the tenant in the key and in `set`, the source says nothing of other tenants.
    const confinement = confinementOf(options);
    const fixed = Object.entries(set).filter(([name]) => confinement || key.includes(name));
    const filters = [
      Object.fromEntries(fixed),
      confinement?.rows,
      typeof deleteMissing === 'object' ? deleteMissing.where : {},
    ];
    this.scopeSql = ['true', ...filters.flatMap((where) => conditionsSql(table, where))].join(' AND ');
  }

  /** Returns a function that notes the keys of one source's rows, good or bad. */
  collector({ owner, options }: LoadContext, pause: () => Promise<void>): (rows: Part | BadRow) => Promise<void> {
    const texts = new CellTexts(owner, ({ fields }: Schema) =>
      this.#columns.flatMap(({ name }) => fields.find((field) => field.name === name) ?? []),
    );
    return async (next) => {
      if (!('problem' in next)) this.#add(next, texts);
      // Without rejects, the row's own error ends the import.
      else if (options.onError !== 'reject' || next.fatal) return;
      else if (next.cells && !this.#columns.some(({ name }) => next.cells?.unfinished.includes(name)))
        this.#add(next.cells.part, texts);
      else throw unreadableKey(next.problem);
      if (this.#characters < HELD_CHARACTERS) return;
      await pause();
      await this.#shelve();
    };
  }

  #add(part: Part, texts: CellTexts): void {
    const [{ batch }, { fields, rows }] = [part, texts.read(part)];
    const column = this.#columns.find(({ name }) => !fields.some((field) => field.name === name))?.name;
    if (column !== undefined) {
      const message = `deleteMissing needs the column ${quoted(column)}, which the source does not supply`;
      throw new CopyError(message, { code: 'INVALID_OPTION', column });
    }
    for (const [index, { name, cell }] of fields.entries()) {
      const values = rows.map((row, at) => {
        const text = row?.[index];
        // An empty key that must have a value is one that somebody forgot, or that a default is about to fill.
        if (text === undefined || (text === null && (this.#columns[index]?.notNull || batch.lacks(at, cell)))) {
          const value = batch.cell(at, cell) ?? undefined;
          throw unreadableKey({
            code: '',
            reason: 'its key cannot be read',
            line: batch.line(at),
            column: name,
            value,
          });
        }
        return text;
      });
      const elements = textArray(values).slice(1, -1);
      this.#lists[index]?.held.push(elements);
      this.#characters += elements.length;
    }
  }

  async #run(sql: string, parameters: Parameter[] = []): Promise<QueryResult> {
    const { driver, signal, wait } = this.#context.lease;
    signal.throwIfAborted();
    return wait(driver.query(sql, parameters));
  }

  async #shelve(): Promise<void> {
    this.#object ??= (await this.#run('SELECT pg_catalog.lo_create(0)')).rows[0]?.[0] as string;
    for (const { held, starts, lengths } of this.#lists) {
      const bytes = encodeText(`{${held.splice(0)}}`);
      await this.#run('SELECT pg_catalog.lo_put($1, $2, $3)', [this.#object, String(this.#objectBytes), bytes]);
      starts.push(this.#objectBytes);
      lengths.push(bytes.length);
      this.#objectBytes += bytes.length;
    }
    this.#characters = 0;
  }

  /** All of the keys, as the columns k0, k1 and so on. */
  #sourceSql(): string {
    const unnested = (array: (at: number) => string) =>
      `SELECT ${this.#columns.map((_, at) => `pg_catalog.unnest(${array(at)}::pg_catalog.text[]) AS k${at}`)}`;
    const parts = [unnested((at) => `$${at + 1}`)];
    if (this.#object !== undefined) {
      const read = (at: number) =>
        `pg_catalog.convert_from(pg_catalog.lo_get(${this.#object}, start${at}, length${at}), 'UTF8')`;
      const places = this.#lists.map(
        ({ starts, lengths }, at) =>
          `pg_catalog.unnest('{${starts}}'::pg_catalog.int8[]) AS start${at}, pg_catalog.unnest('{${lengths}}'::pg_catalog.int4[]) AS length${at}`,
      );
      parts.push(`${unnested(read)} FROM (SELECT ${places}) places`);
    }
    const typed = this.#columns.map((column, at) => `${castSql(`k${at}`, 'text', column)} AS k${at}`);
    return `SELECT ${typed} FROM (${parts.join(' UNION ALL ')}) texts`;
  }

  /** The keys that only the source has, or only the table's rows that pass the test. */
  #unpairedSql(test: string, onlyIn: 'source' | 'table'): string {
    const keys = this.#columns.map((_, at) => `k${at}`);
    const named = this.#columns.map(({ name }, at) => `${identifier(name)} AS k${at}`);
    // Grouping takes linear time whatever the planner expects. An anti-join against keys that it cannot count may not.
    return `SELECT ${keys} FROM (
        SELECT ${named}, false AS in_source FROM ${storedRowsSql(this.#context.table)} WHERE ${test}
        UNION ALL SELECT *, true FROM (${this.#sourceSql()}) source) either
      GROUP BY ${keys} HAVING pg_catalog.bool_and(${onlyIn === 'source' ? '' : 'NOT '}in_source)`;
  }

  #runWithKeys(sql: string): Promise<QueryResult> {
    const arrays = this.#lists.map(({ held }) => `{${held}}`);
    return this.#run(sql, arrays).catch((cause) => {
      if (!(cause instanceof CopyError) || !cause.code.startsWith('22')) throw cause;
      throw new CopyError(`deleteMissing cannot read a bad row's key: ${cause.message}`, {
        code: 'UNREADABLE_KEY',
        cause,
      });
    });
  }

  async #countAbsent(): Promise<number> {
    const sql = `SELECT pg_catalog.count(*) FROM (${this.#unpairedSql('true', 'source')}) absent`;
    return Number((await this.#runWithKeys(sql)).rows[0]?.[0]);
  }

  get #missingSql(): string {
    const names = this.#columns.map(({ name }) => identifier(name));
    return `${this.scopeSql} AND (${names}) IN (${this.#unpairedSql(this.scopeSql, 'table')})`;
  }

  /** Runs a query in which `missing` has these columns of the rows that would be deleted. */
  askOfMissing(columns: string, query: string): Promise<QueryResult> {
    const rows = `SELECT ${columns} FROM ${storedRowsSql(this.#context.table)} WHERE ${this.#missingSql}`;
    return this.#runWithKeys(`WITH missing AS (${rows}) ${query}`);
  }

  /** `unstored` is how many of the source's rows may have a key that the table lacks. Returns how many it deleted. */
  async deleteOthers(unstored: number): Promise<number> {
    const { table } = this.#context;
    // Inside WITH, a DELETE would pass over the compressed rows of a hypertable.
    const { rowCount: deleted } = await this.#runWithKeys(
      `DELETE FROM ${storedRowsSql(table)} WHERE ${this.#missingSql}`,
    );
    // A trigger may store a row under another key than the source's, and it would then seem to be missing.
    if (table.seesStatements && deleted > 0 && (await this.#countAbsent()) > unstored) {
      throw new CopyError(
        'a trigger has changed or dropped keys of the source, so deleteMissing cannot tell which rows are missing',
        { code: 'UNREADABLE_KEY', hint: 'Make the same change with transform.' },
      );
    }
    if (this.#object !== undefined) await this.#run('SELECT pg_catalog.lo_unlink($1)', [this.#object]);
    return deleted;
  }
}
