// The columns of a table that is being created from rows with keys. A key that comes late adds one.
import { isList } from '../../../schema/names.js';
import { readTable } from '../../catalog/table.js';
import { confinementOf } from '../../confinement.js';
import { identifier } from '../../sql.js';
import { inOrder } from '../../transaction.js';
import type { FeedContext, ImportContext } from '../feed.js';
import type { ImportOptions } from '../options.js';
import { newColumnNames } from './create.js';

export class NewTable {
  readonly #options: ImportOptions;
  /** By key. */
  readonly #columns: Map<string, string | null>;

  constructor(context: ImportContext, keys: readonly string[]) {
    const targets = newColumnNames(keys, context, { existing: [], shared: [] });
    this.#options = context.options;
    this.#columns = new Map(keys.map((key, index) => [key, targets[index] ?? null]));
  }

  get names(): string[] {
    return [...this.#columns.values()].filter((name) => name !== null);
  }

  /** The import's options, with `columns` saying where each key has gone. */
  get options(): ImportOptions {
    const { columns } = this.#options;
    return { ...this.#options, columns: isList(columns) ? columns : Object.fromEntries(this.#columns) };
  }

  /** Those that would add a column, or that `columns` has yet to be asked about. */
  lateKeys(keys: readonly string[]): string[] {
    if (isList(this.#options.columns)) return [];
    const confinement = confinementOf(this.#options);
    return keys.filter((key) => !this.#columns.has(key) && (confinement?.sees(key) ?? true));
  }

  async addKeys(context: FeedContext, keys: readonly string[]): Promise<void> {
    const { lease, table } = context;
    const existing = table.columns.map(({ name }) => name);
    // Any other name is another key's own, or was made up for it.
    const named = [...Object.values(this.#options.columns ?? {}), ...Object.keys(this.#options.set ?? {})];
    const shared = existing.filter((name) => named.includes(name));
    const targets = newColumnNames(keys, context, { existing, shared });
    keys.forEach((key, index) => void this.#columns.set(key, targets[index] ?? null));
    const added = [...new Set(targets)].filter((name): name is string => name !== null && !existing.includes(name));
    if (added.length === 0) return;

    await context.pause();
    lease.signal.throwIfAborted();
    const changes = added.map((name) => `ADD ${identifier(name)} text`).join(', ');
    const [, { columns }] = await lease.wait(
      inOrder([lease.driver.query(`ALTER TABLE ${table.sql} ${changes}`), readTable(lease.driver, table.sql, 'write')]),
    );
    table.columns.push(...columns.slice(existing.length));
    confinementOf(this.#options)?.learn(table);
  }
}
