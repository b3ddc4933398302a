// Reads the rows of an NDJSON file. Its user says which column each key fills.
import { decodeText } from '../../base/bytes.js';
import { quoted } from '../../base/error.js';
import type { Problem } from '../../base/problem.js';
import type { Warnings } from '../../base/warnings.js';
import { Batch } from '../../core/batch.js';
import { type Intake, type JsonKind, NdjsonReader } from '../../core/ndjson.js';
import { type Owner, withOwner } from '../../core/owner.js';
import type { LocalStyle } from '../../core/plan.js';
import type { RecordFault } from '../../core/reader.js';
import { DecodedText } from '../../input/decoded-text.js';
import { skipLines, withoutFooter } from '../../input/lines.js';
import { Lookahead, SAMPLE_BYTES } from '../../input/lookahead.js';
import { MAX_COLUMNS } from '../../schema/columns.js';
import { type ColumnType, isVectorKind } from '../../schema/types.js';
import { checkNdjsonDialect, type FileDialect } from '../file-dialect.js';
import { refuseContainers } from '../foreign.js';
import type { BadRow, RowFile } from '../table.js';
import { ndjsonProblem } from './faults.js';
import { sortOfJson, wrongJson } from './recognise.js';

export interface NdjsonFile {
  /** UTF-8, from the first row on. */
  input: Lookahead;
  text: DecodedText;
  firstLine: number;
  maxRowBytes: number;
}

export async function openNdjson(
  bytes: Lookahead,
  given: FileDialect,
  maxRowBytes: number,
  warnings: Warnings,
): Promise<NdjsonFile> {
  checkNdjsonDialect(given);
  await refuseContainers(bytes, 'NDJSON');
  // JSON is UTF-8 by its standard, so a byte that is not makes a bad row and no guess.
  const text = await DecodedText.open(bytes, given.encoding ?? 'utf-8', warnings, false);
  const input = withoutFooter(new Lookahead(text), given.skipFooter);
  await skipLines(input, given.skipLines ?? 0);
  const sort = await sortOfJson(input, true);
  if (sort && sort !== 'lines') throw wrongJson(sort, 'NDJSON');
  return { input, text, firstLine: 1 + (given.skipLines ?? 0), maxRowBytes };
}

/** The keys of the good lines in the first `length` bytes, or in more if those have none. */
export async function firstKeys(file: NdjsonFile, length = SAMPLE_BYTES): Promise<string[]> {
  const { bytes, whole } = await file.input.peek(length);
  const keys = new Set<string>();
  withOwner((owner) => {
    const reader = new NdjsonReader(owner, file);
    reader.push(bytes);
    if (whole) reader.push(null);
    for (let next = reader.read(); next !== 'done' && next !== 'needs input'; next = reader.read()) {
      if (next === 'new keys') for (const name of reader.newKeys().names) keys.add(name);
      if (keys.size > MAX_COLUMNS) return;
    }
  });
  return keys.size > 0 || whole || length > file.maxRowBytes ? [...keys] : firstKeys(file, 4 * length);
}

export function intakeOf(type: ColumnType): Intake {
  const { kind, array, noNullElements } = type;
  return {
    json: kind === 'json' || kind === 'jsonb',
    array: !!array,
    lists: isVectorKind(type),
    semicolons: array?.delimiter === ';',
    noNullElement: noNullElements,
  };
}

/** A string is its column's text form, except that the server's DateStyle never decides a date. */
export function ndjsonStyle({ kind, array }: ColumnType, { dateOrder }: FileDialect): LocalStyle | undefined {
  return !array && (kind === 'date' || kind.startsWith('timestamp')) ? { kind: 'order', dateOrder } : undefined;
}

export interface NdjsonColumn {
  name: string;
  intake: Intake;
}

/** A column, `null` to leave the key out, or why a line with it is bad. */
export type Placement = NdjsonColumn | null | Problem;

export class NdjsonRows implements RowFile {
  /** The cells of a batch. A column joins when it is first given as a placement. */
  readonly #columns = new Map<NdjsonColumn, number>();
  readonly #file: NdjsonFile;
  readonly #reader: NdjsonReader;
  readonly #warnings: Warnings;
  readonly #place: (keys: string[]) => Placement[] | Promise<Placement[]>;
  /** By the core's index. */
  readonly #keys: { name: string; placement: Placement }[] = [];

  constructor(
    owner: Owner,
    file: NdjsonFile,
    warnings: Warnings,
    place: (keys: string[]) => Placement[] | Promise<Placement[]>,
    first: readonly NdjsonColumn[] = [],
  ) {
    this.#file = file;
    this.#warnings = warnings;
    this.#place = place;
    this.#reader = new NdjsonReader(owner, file);
    for (const column of first) this.#indexOf(column);
    this.applyIntakes();
  }

  get cells(): NdjsonColumn[] {
    return [...this.#columns.keys()];
  }

  async columns(): Promise<{ names: string[]; named: boolean }> {
    return { names: this.cells.map(({ name }) => name), named: true };
  }

  /** For a column whose intake has changed. */
  applyIntakes(): void {
    this.#reader.setIntakes(this.cells.map(({ intake }) => intake));
  }

  kindsIn(column: number): JsonKind[] {
    return this.#reader.kindsIn(column);
  }

  #indexOf(column: NdjsonColumn): number {
    if (!this.#columns.has(column)) this.#columns.set(column, this.#columns.size);
    return this.#columns.get(column) as number;
  }

  async #placeNewKeys(): Promise<void> {
    const { first, names } = this.#reader.newKeys();
    const [placements, width] = [await this.#place(names), this.#columns.size];
    this.#keys.length = first;
    placements.forEach((placement, index) => {
      this.#keys.push({ name: names[index] as string, placement });
      this.#reader.place(first + index, placement && ('intake' in placement ? this.#indexOf(placement) : 'refused'));
    });
    if (this.#columns.size > width) this.applyIntakes();
  }

  async next(): Promise<Batch | BadRow | null> {
    for (;;) {
      const next = this.#reader.read();
      if (next instanceof Batch) return next;
      if (next === 'done') return null;
      if (next === 'needs input') this.#reader.push(await this.#file.input.read());
      else if (next === 'new keys') await this.#placeNewKeys();
      else return { problem: this.#problem(next), text: decodeText(next.raw), fatal: next.fault === 'ROW_TOO_LARGE' };
    }
  }

  #problem(record: RecordFault): Problem {
    const { fault, line } = record;
    const { name = '', placement } = this.#keys[record.column ?? -1] ?? {};
    if (placement && fault === 'REFUSED_KEY') return { ...(placement as Problem), line };
    const column = placement && 'intake' in placement ? placement.name : undefined;
    if (fault !== 'REPEATED_COLUMN')
      return { ...ndjsonProblem(record, this.#file.maxRowBytes, this.#file.text.encoding), column };
    const reason = `a name is repeated: ${quoted(name)} and another key both mean the column ${quoted(column ?? '')}`;
    return { code: '42701', reason, hint: 'Map one of the two in columns.', line, column };
  }

  async restyle(): Promise<boolean> {
    return false;
  }

  finish(): void {
    this.#warnings.add('BLANK_ROWS_DROPPED', 'blank rows were dropped', this.#reader.remarks().blankRows);
  }
}

/** For columns that are known from the start, each with its key. `others` places any other key. */
export function rowsByKey(
  owner: Owner,
  file: NdjsonFile,
  warnings: Warnings,
  columns: ReadonlyMap<string, NdjsonColumn>,
  others: (key: string) => Placement = () => null,
): NdjsonRows {
  const place = (keys: string[]) => keys.map((key) => columns.get(key) ?? others(key));
  return new NdjsonRows(owner, file, warnings, place, [...columns.values()]);
}

/** The value of a line's key, as the text that a cell would hold. `find` picks among the line's keys. */
export function valueInLine(line: Uint8Array, find: (key: string) => boolean): string | null | undefined {
  return withOwner((owner) => {
    const reader = new NdjsonReader(owner, { maxRowBytes: line.length, firstLine: 1 });
    reader.setIntakes([{}]);
    reader.push(line);
    reader.push(null);
    if (reader.read() !== 'new keys') return undefined;
    const key = reader.newKeys().names.findIndex(find);
    if (key >= 0) reader.place(key, 0);
    const batch = reader.read();
    return key >= 0 && batch instanceof Batch ? batch.cell(0, 0) : undefined;
  });
}
