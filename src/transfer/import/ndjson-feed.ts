// Gives an import the rows of an NDJSON file, with each key matched to a column as it first appears.
import { encodeText } from '../../base/bytes.js';
import { problemError } from '../../base/problem.js';
import { Batch } from '../../core/batch.js';
import type { FileDialect } from '../../formats/file-dialect.js';
import { JsonGuess } from '../../formats/json/guess.js';
import {
  firstKeys,
  intakeOf,
  type NdjsonColumn,
  type NdjsonFile,
  NdjsonRows,
  ndjsonStyle,
  type Placement,
  rowsByKey,
  valueInLine,
} from '../../formats/json/reader.js';
import type { BadRow } from '../../formats/table.js';
import { isList, namesOf } from '../../schema/names.js';
import { keyMatcher } from '../../schema/target.js';
import { findColumn, type TableColumn } from '../catalog/table.js';
import type { NewColumn } from './create/create.js';
import { NewTable } from './create/new-table.js';
import { type FeedContext, type FormatFeed, fileOrigins, type ImportContext, type RowOrigins } from './feed.js';
import { createLayout, type FilledColumn, type Layout, targetOf } from './layout.js';
import { MissingKeys, NO_COLUMN } from './missing-keys.js';
import { isTransformed } from './transform.js';

// Rows may have their keys in far more ways than this.
const MAX_LAYOUTS = 64;

export class NdjsonFeed implements FormatFeed {
  layout: Layout | undefined;
  readonly headerText = '';
  readonly habits: FileDialect = { format: 'ndjson' };
  readonly #base: ImportContext;
  readonly #file: NdjsonFile;
  readonly #given: FileDialect;
  #opened: { context: FeedContext; rows: NdjsonRows; missing: MissingKeys } | undefined;
  #match: ReturnType<typeof keyMatcher> = () => null;
  readonly #cells = new Map<string, NdjsonColumn>();
  /** Every column that a key has named so far, and those of `set`. */
  #filled: FilledColumn[] = [];
  #width = -1;
  /** By the cells that their rows lack. */
  readonly #layouts = new Map<string, Layout>();
  #created: { table: NewTable; guesses: JsonGuess[] } | undefined;
  /** Rows that no statement can take, the last first. */
  #bad: BadRow[] = [];

  constructor(context: ImportContext, file: NdjsonFile, given: FileDialect) {
    this.#base = context;
    this.#file = file;
    this.#given = given;
  }

  async proposeColumns(): Promise<string[]> {
    const { columns } = this.#base.options;
    const keys = isList(columns) ? namesOf(columns) : await firstKeys(this.#file);
    if (keys.length === 0) {
      // A file of only bad lines is not empty.
      const first = await rowsByKey(this.#base.owner, this.#file, this.#base.warnings, new Map()).next();
      if (first && !(first instanceof Batch)) throw problemError(first.problem);
    }
    const table = new NewTable(this.#base, keys);
    this.#created = { table, guesses: [] };
    return table.names;
  }

  guessedColumns(): NewColumn[] {
    const rows = this.#opened?.rows;
    return (rows?.cells ?? []).flatMap(({ name }, source) => {
      const guess = this.#created?.guesses[source]?.result(rows?.kindsIn(source) ?? [], this.#given);
      return guess ? { name, ...guess } : [];
    });
  }

  async open(context: FeedContext): Promise<void> {
    const missing = new MissingKeys(context);
    const place = (keys: string[]) => this.#place(context, missing, keys);
    this.#match = keyMatcher(targetOf(context.table, this.#created?.table.options ?? context.options));
    this.#opened = { context, missing, rows: new NdjsonRows(context.owner, this.#file, context.warnings, place) };
  }

  async #place(context: FeedContext, missing: MissingKeys, keys: string[]): Promise<Placement[]> {
    const { table, options } = context;
    const created = this.#created?.table;
    const late = created?.lateKeys(keys) ?? [];
    if (created && late.length > 0) {
      await created.addKeys(context, late);
      this.#match = keyMatcher(targetOf(table, created.options));
    }
    return keys.map((key) => {
      const name = this.#match(key);
      if (typeof name !== 'string') return name;
      const column = findColumn(table.columns, name);
      const intake = isTransformed(options, name) ? {} : intakeOf(column.type);
      if (!this.#cells.has(name))
        this.#cells.set(name, { name, intake: { ...intake, splitsBatches: missing.needsKey(column) } });
      return this.#cells.get(name) as NdjsonColumn;
    });
  }

  async next(): Promise<Batch | BadRow | null> {
    if (!this.#opened) return null;
    const { context, rows, missing } = this.#opened;
    const next = this.#bad.pop() ?? (await rows.next());
    if (!next) rows.finish();
    if (!(next instanceof Batch)) return next;

    if (next.width !== this.#width) this.#addColumns(context, rows.cells);
    const lacking = this.#filled.filter(
      ({ column, source }) => typeof source === 'number' && missing.needsKey(column) && next.lacks(0, source),
    );
    this.layout = this.#layoutWithout(lacking, missing);
    const names = this.layout.columns.map(({ column }) => column.name);
    const problem = names.length === 0 ? NO_COLUMN : missing.unidentified(names);
    if (problem) {
      const origins = next.origins(0, next.rows, true);
      const refuse = (row: number) => ({ problem: { ...problem, line: origins.line(row) }, text: origins.text(row) });
      this.#bad = Array.from({ length: next.rows }, (_, row) => refuse(row)).reverse();
      return this.next();
    }
    if (await missing.learnDefaults(lacking.map(({ column }) => column))) this.#stopSplitting(rows, missing);
    this.#observe(next);
    return next;
  }

  #addColumns(context: FeedContext, cells: readonly NdjsonColumn[]): void {
    const styled = (column: TableColumn) =>
      isTransformed(context.options, column.name) ? undefined : ndjsonStyle(column.type, this.#given);
    const names = cells.map(({ name }) => name);
    this.#filled = createLayout(context, context.table, names).columns.map((filled) =>
      typeof filled.source === 'number' ? { ...filled, local: styled(filled.column) } : filled,
    );
    this.#width = cells.length;
    this.#layouts.clear();
  }

  #layoutWithout(lacking: readonly FilledColumn[], missing: MissingKeys): Layout {
    const id = lacking.map(({ source }) => source).join();
    const layout = this.#layouts.get(id) ?? missing.layoutOf(this.#filled.filter((one) => !lacking.includes(one)));
    if (this.#layouts.size >= MAX_LAYOUTS) this.#layouts.clear();
    this.#layouts.set(id, layout);
    return layout;
  }

  #stopSplitting(rows: NdjsonRows, missing: MissingKeys): void {
    for (const { column } of this.#filled) {
      const cell = this.#cells.get(column.name);
      if (cell) cell.intake.splitsBatches = missing.needsKey(column);
    }
    rows.applyIntakes();
    this.#layouts.clear();
  }

  #observe(batch: Batch): void {
    const guesses = this.#created?.guesses;
    for (let source = 0; guesses && source < batch.width; source++) {
      guesses[source] ??= new JsonGuess();
      for (let row = 0; row < batch.rows; row++) guesses[source]?.add(batch.cell(row, source));
    }
  }

  origins(batch: Batch, from: number, to: number, withText: boolean): RowOrigins {
    return fileOrigins(batch, from, to, withText && this.#cellIn);
  }

  readonly #cellIn = (text: string, source: number) => {
    const name = this.#opened?.rows.cells[source]?.name;
    return valueInLine(encodeText(text), (key) => this.#match(key) === name);
  };

  async restyle(): Promise<boolean> {
    return false;
  }
}
