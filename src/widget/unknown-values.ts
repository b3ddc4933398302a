// The values of bad rows that an enum or a look-up does not know, and what the person says that they mean.
import type { FileDialect } from '../formats/file-dialect.js';
import type { LookupAnswer } from '../upload/lookup.js';
import type { Column } from './destination.js';
import { likelyChoice } from './matching.js';

type Values = NonNullable<FileDialect['values']>;

export interface UnknownValue {
  column: Column;
  value: string;
  /** Of the bad rows, those that have it now. */
  rows: number;
  /** The rows that had it in an earlier round, and that its match has made good. */
  goodRows: number;
  /** What the person says that it means. */
  meant: string | undefined;
  /** The match that this round was sent with. */
  sent: string | undefined;
  /** The look-up's values that it may mean. */
  near: readonly string[];
  /**
   * For a look-up, only the gateway can tell that a value is unknown. Until it has, the value is counted but not
   * listed.
   */
  isUnknown: boolean;
}

const MAX_VALUES = 100_000;

/** `dialect.values` takes the matches to the next round, but has no room for their counts, or for one that was undone. */
const sources = new WeakMap<Values, Map<string, Map<string, UnknownValue>>>();

export class UnknownValues {
  /** By a look-up's column: its values, where the grant lists them. */
  readonly choices = new Map<string, readonly string[]>();
  /** By column, and then by the value in the file. */
  readonly #entries = new Map<string, Map<string, UnknownValue>>();
  readonly #earlier: Map<string, Map<string, UnknownValue>> | undefined;
  #listed: UnknownValue[] | undefined;

  constructor(columns: readonly Column[], sent: Values = {}) {
    this.#earlier = sources.get(sent);
    for (const column of columns) {
      if (!Object.hasOwn(sent, column.name)) continue;
      for (const [value, meant] of Object.entries(sent[column.name] ?? {})) {
        const { rows = 0, goodRows = 0, near = [] } = this.#earlier?.get(column.name)?.get(value) ?? {};
        const match = { meant: meant ?? undefined, sent: meant ?? undefined };
        this.#keep({ column, value, rows: 0, goodRows: rows + goodRows, ...match, near, isUnknown: true });
      }
    }
  }

  #keep(entry: UnknownValue): UnknownValue {
    const entries = this.#entries.get(entry.column.name) ?? new Map<string, UnknownValue>();
    if (entries.size < MAX_VALUES) this.#entries.set(entry.column.name, entries.set(entry.value, entry));
    return entry;
  }

  #entry(column: string | null | undefined, value: string | null | undefined): UnknownValue | undefined {
    return column && value ? this.#entries.get(column)?.get(value) : undefined;
  }

  find(column: string | null | undefined, value: string | null | undefined): UnknownValue | undefined {
    const entry = this.#entry(column, value);
    return entry?.isUnknown ? entry : undefined;
  }

  /**
   * Counts a cell of a bad row. `isAtFault` if the row's error names it. An error names only a row's first bad cell.
   */
  add(column: Column, value: string, isAtFault: boolean): void {
    const isMissing = !!column.choices && !column.derived && !column.choices.includes(value);
    const found = this.#entry(column.name, value);
    if (!found && !isAtFault && !isMissing && column.derived !== 'lookup') return;
    const unmatched = { meant: undefined, sent: undefined, near: [], isUnknown: false };
    const entry = found ?? this.#keep({ column, value, rows: 0, goodRows: 0, ...unmatched });
    entry.rows++;
    if (entry.goodRows > 0) entry.goodRows--;
    if (!entry.isUnknown && (isAtFault || isMissing)) this.#list(entry, column.choices);
  }

  #list(entry: UnknownValue, choices: readonly string[] | undefined): void {
    const isUndone = this.#earlier?.get(entry.column.name)?.get(entry.value)?.isUnknown;
    if (!isUndone) entry.meant ??= likelyChoice(entry.value, choices);
    entry.isUnknown = true;
    this.#listed = undefined;
  }

  /** For a cell that is edited, or whose row is dropped or taken back. */
  count(column: string, value: string, change: 1 | -1): void {
    const entry = this.#entry(column, value);
    if (entry) entry.rows = Math.max(entry.rows + change, 0);
  }

  /** The rows that were good are stored, so no change of a match reaches them. */
  forgetGoodRows(): void {
    for (const entry of this.listed) entry.goodRows = 0;
  }

  /** The values to ask a look-up about: first those that are listed. */
  valuesOf(column: string): string[] {
    const entries = [...(this.#entries.get(column)?.values() ?? [])];
    return entries.sort((a, b) => +b.isUnknown - +a.isUnknown || b.rows - a.rows).map(({ value }) => value);
  }

  learn(column: string, { unknown, choices, fileMayHave }: LookupAnswer): void {
    if (choices) this.choices.set(column, choices);
    for (const { value, near } of unknown) {
      const entry = this.#entry(column, value);
      if (entry && (entry.isUnknown || !fileMayHave)) this.#list(Object.assign(entry, { near }), near);
    }
  }

  /** Those of the most rows first. The order holds while the person works. */
  get listed(): UnknownValue[] {
    this.#listed ??= [...this.#entries.values()]
      .flatMap((entries) => [...entries.values()].filter(({ isUnknown }) => isUnknown))
      .sort((a, b) => b.rows + b.goodRows - a.rows - a.goodRows);
    return this.#listed;
  }

  /** The next round's `dialect.values`. Where all matches are undone it is empty, so that it replaces this round's. */
  toValues(): Values | undefined {
    if (this.listed.length === 0) return undefined;
    const values = Object.fromEntries(
      [...this.#entries].flatMap(([column, entries]) => {
        const matches = [...entries.values()].flatMap(({ value, meant }) => (meant ? [[value, meant]] : []));
        return matches.length > 0 ? [[column, Object.fromEntries(matches)]] : [];
      }),
    );
    sources.set(values, this.#entries);
    return values;
  }
}
