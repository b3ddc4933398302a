// Saves keys that must outlast their segment, each tagged with a number. Only the server can tell which are equal, so
// it must have them all at once. A few stay in memory and are sent with the query. More go into a temporary table or,
// where there can be none, into settings that last until the transaction ends.
import type { Lease } from '../../../drivers/lease.js';
import type { TargetColumn } from '../../catalog/table.js';
import { identifier, literal, printedSql } from '../../sql.js';
import { query } from '../context.js';
import { collated, type Query, readSql } from './query.js';
import { temporaryName } from './stage-table.js';
import type { Target } from './target.js';

const HELD_CHARACTERS = 512 * 1024;

/** A session never forgets a setting's name, so each import counts from 0 again. */
const settingsUsed = new WeakMap<Lease, number>();

export class SavedKeys {
  /** The column that has each key's number. */
  readonly tag: string;
  readonly #target: Target;
  readonly #columns: TargetColumn[];
  #held: string[] = [];
  #characters = 0;
  #table: string | undefined;
  #isAnalyzed = false;
  readonly #settings: string[] = [];

  constructor(target: Target, names: readonly string[]) {
    this.#target = target;
    this.#columns = [...new Set(names)].map((name) => target.column(name));
    this.tag = target.own('tag');
  }

  get names(): string[] {
    return this.#columns.map(({ name }) => name);
  }

  /** A key as `add` takes it. JSON gives an instant with its offset, whatever the DateStyle. */
  entrySql(tag: string, prefix = ''): string {
    const texts = this.#columns.map(({ name, type }) => {
      const value = prefix + identifier(name);
      return type.kind === 'timestamptz' && !type.array ? `pg_catalog.to_json(${value}) #>> '{}'` : printedSql(value);
    });
    return `pg_catalog.to_json(ARRAY[(${tag})::pg_catalog.text, ${texts}])::pg_catalog.text`;
  }

  #readSql(entries: string): string {
    const values = this.#columns.map(
      (column, at) => `${readSql(`(entry ->> ${at + 1})`, column)} AS ${identifier(column.name)}`,
    );
    return `SELECT (entry ->> 0)::pg_catalog.int4 AS ${this.tag}, ${values}
      FROM pg_catalog.jsonb_array_elements(${entries}::pg_catalog.jsonb) entry`;
  }

  #createTable(): Promise<unknown> | undefined {
    this.#isAnalyzed = false;
    if (this.#table) return undefined;
    this.#table = temporaryName('keys');
    const columns = this.#columns.map(({ name, baseTypeSql }) => `${identifier(name)} ${baseTypeSql}`);
    return query(
      this.#target.context,
      `CREATE TEMP TABLE ${this.#table} (${this.tag} pg_catalog.int4, ${columns}) ON COMMIT DROP`,
    );
  }

  /** Call it outside any savepoint that may be rolled back. Each text is one or more entries, with commas between. */
  async add(entries: readonly string[]): Promise<void> {
    const { context, mayUseTemp } = this.#target;
    for (const entry of entries) this.#characters += entry.length;
    if (entries.length > 0) this.#held.push(entries.join());
    if (this.#characters < HELD_CHARACTERS) return;
    const text = `[${this.#held}]`;
    this.#held = [];
    this.#characters = 0;
    if (mayUseTemp) {
      await Promise.all([
        this.#createTable(),
        query(context, `INSERT INTO ${this.#table} ${this.#readSql('$1')}`, [text]),
      ]);
      return;
    }
    const used = settingsUsed.get(context.lease) ?? 0;
    settingsUsed.set(context.lease, used + 1);
    this.#settings.push(`pg_copy_wasm.keys_${used}`);
    await query(context, `SELECT pg_catalog.set_config('${this.#settings.at(-1)}', $1, true) IS NULL`, [text]);
  }

  /** Adds the keys of a relation that `source` has built. */
  async addFrom(source: Query, from: string, tag: number): Promise<void> {
    const { context } = this.#target;
    if (source.stage.table) {
      const select = `SELECT ${tag}, ${this.names.map(identifier)} FROM ${from} source`;
      await Promise.all([
        this.#createTable(),
        query(context, `INSERT INTO ${this.#table} ${select}`, source.parameters),
      ]);
      return;
    }
    const sql = `SELECT pg_catalog.string_agg(${this.entrySql(String(tag))}, ',') FROM ${from} source`;
    const entries = (await query(context, sql, source.parameters)).rows[0]?.[0];
    if (entries) await this.add([entries]);
  }

  /** Call it before a join with them, which the planner must know the size of. */
  async analyze(): Promise<void> {
    if (!this.#table || this.#isAnalyzed) return;
    this.#isAnalyzed = true;
    await query(this.#target.context, `ANALYZE ${this.#table}`);
  }

  /** A relation with the table's own column names, and `tag`. */
  get sql(): string {
    const parts = [this.#readSql(literal(`[${this.#held}]`))];
    if (this.#table) parts.push(`SELECT * FROM ${this.#table}`);
    if (this.#settings.length > 0) {
      // A volatile function keeps Citus from asking a worker for the setting.
      const setting = `(SELECT pg_catalog.current_setting(name) AS entries
        FROM pg_catalog.unnest('{${this.#settings}}'::pg_catalog.text[]) name WHERE pg_catalog.random() >= 0)`;
      parts.push(`SELECT saved.* FROM ${setting} settings, LATERAL (${this.#readSql('entries')}) saved`);
    }
    const values = this.#columns.map(
      (column) => `${collated(this.#target, identifier(column.name), column)} AS ${identifier(column.name)}`,
    );
    return `(SELECT ${this.tag}, ${values} FROM (${parts.join(' UNION ALL ')}) parts)`;
  }

  /** Frees the saved keys, which the caller's transaction would otherwise keep until it ends. */
  async drop(): Promise<void> {
    const { context } = this.#target;
    const statements = this.#settings.map((name) => `SET LOCAL ${name} = ''`);
    if (this.#table) statements.push(`DROP TABLE ${this.#table}`);
    if (context.nested && statements.length > 0) await query(context, statements.join('; '));
  }
}
