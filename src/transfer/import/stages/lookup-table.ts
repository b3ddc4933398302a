// The table that a column's values are looked up in. The server says which values are equal, so a citext
// matches in any case. Its answers are remembered, since each question interrupts the load.
import { invalidOption, quoted } from '../../../base/error.js';
import { findColumn, readTable, type Table, type TargetColumn } from '../../catalog/table.js';
import { identifier, printedSql, tableSql, textArray } from '../../sql.js';
import { conditionsSql } from '../../where.js';
import type { LoadContext } from '../context.js';
import type { Lookup } from '../options.js';

/** What the one matching row has, as text, or how many rows match if that is not one. */
export type Answer = string | null | number;

// A table of no more rows than this is fetched whole, once a second question shows that there may be many.
const SMALL_TABLE_ROWS = 50_000;
const MAX_REMEMBERED_CHARACTERS = 16 * 1024 * 1024;
const ENTRY_OVERHEAD = 32;

export class LookupTable {
  readonly by: TargetColumn;
  readonly take: string;
  /** Whether it is the table that is being loaded, whose rows come as we go. */
  readonly isTarget: boolean;
  readonly #context: LoadContext;
  readonly #rowsSql: string;
  readonly #answers = new Map<string, Answer>();
  #characters = 0;
  #questions = 0;

  private constructor(context: LoadContext, name: string, { by, take, where }: Lookup, table: Table) {
    const [taken, more] = take === undefined ? (table.primaryKey ?? []) : [take];
    if (taken === undefined || more !== undefined)
      throw invalidOption(
        `lookup[${quoted(name)}] needs take, since ${quoted(table.name)} has no primary key of one column`,
      );
    this.by = findColumn(table.columns, by);
    this.take = taken;
    this.isTarget = table.oid === context.table.oid;
    this.#context = context;
    const value = identifier(findColumn(table.columns, taken).name);
    const conditions = [`${identifier(by)} IS NOT NULL`, ...conditionsSql(table, where)];
    // A cast to an enum would fail the whole question for one unknown label.
    const key = `${identifier(by)}${this.#comparesValues ? '' : '::pg_catalog.text'}`;
    this.#rowsSql = `SELECT ${key} AS key, ${printedSql(value)} AS value FROM ${table.sql} WHERE ${conditions.join(' AND ')}`;
  }

  static async open(context: LoadContext, name: string, lookup: Lookup): Promise<LookupTable> {
    const { driver, wait } = context.lease;
    return new LookupTable(context, name, lookup, await wait(readTable(driver, tableSql(lookup.table), 'read')));
  }

  get #comparesValues(): boolean {
    return this.by.type.known || this.by.category === 'S';
  }

  /** `undefined` if the server must be asked. */
  answerFor(text: string): Answer | undefined {
    return this.#answers.get(text);
  }

  async #remember(sql: string, parameters: string[] = []): Promise<void> {
    const { driver, signal, wait } = this.#context.lease;
    signal.throwIfAborted();
    for (const [text, value = null, count] of (await wait(driver.query(sql, parameters))).rows) {
      this.#answers.set(text as string, count === '1' ? value : Number(count));
      this.#characters += ENTRY_OVERHEAD + (text as string).length + (value?.length ?? 0);
    }
  }

  forget(text: string): void {
    this.#answers.delete(text);
  }

  /** Call it between batches. */
  forgetIfFull(): void {
    if (this.#characters < MAX_REMEMBERED_CHARACTERS) return;
    this.#answers.clear();
    this.#characters = 0;
  }

  async ask(texts: Iterable<string>): Promise<void> {
    if (++this.#questions === 2 && !this.isTarget) {
      await this.#remember(`WITH candidates AS (${this.#rowsSql} LIMIT ${SMALL_TABLE_ROWS + 1})
        SELECT key::pg_catalog.text, value, pg_catalog.count(*) OVER (PARTITION BY key) FROM candidates
        WHERE (SELECT pg_catalog.count(*) <= ${SMALL_TABLE_ROWS}
          AND pg_catalog.sum(pg_catalog.length(pg_catalog.concat(key, value))) < ${MAX_REMEMBERED_CHARACTERS / 2} FROM candidates)`);
    }
    const cast = this.#comparesValues ? `::${this.by.baseTypeSql}` : '';
    await this.#remember(
      `SELECT wanted, pg_catalog.min(value), pg_catalog.count(key) FROM pg_catalog.unnest($1::pg_catalog.text[]) wanted
       LEFT JOIN (${this.#rowsSql}) candidates ON key = wanted${cast} GROUP BY wanted`,
      [textArray([...new Set(texts)])],
    );
  }
}
