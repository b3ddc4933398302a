// NDJSON: an object on each line. The core stops before a line that has new keys, and the matcher then says
// which column each fills. A column gets the next cell of the batch when a key first names it.
import { decodeText, encodeText } from '../../base/bytes.js';
import { quoted } from '../../base/error.js';
import type { Problem } from '../../base/problem.js';
import { Batch } from '../../core/batch.js';
import { NdjsonReader } from '../../core/ndjson.js';
import type { RecordFault } from '../../core/reader.js';
import { DecodedText } from '../../input/decoded-text.js';
import { skipLines, withoutFooter } from '../../input/lines.js';
import { Lookahead } from '../../input/lookahead.js';
import { type Destination, intakeOf, isRefusal, type Placement } from '../../schema/matcher.js';
import type { Guess, Survey } from '../../schema/type-guess.js';
import { checkNdjsonDialect } from '../file-dialect.js';
import { refuseContainers } from '../foreign.js';
import type { Format, Hints, OpenFile } from '../format.js';
import { fileOrigins } from '../origins.js';
import type { BadRow, Part, Schema, SchemaField } from '../table.js';
import { ndjsonProblem } from './faults.js';
import { guessJsonType } from './guess.js';
import { firstKeys, type NdjsonFile, valueInLine } from './lines.js';
import { isNdjson, sortOfJson, wrongJson } from './recognise.js';

class KeyedReader implements OpenFile {
  readonly header = '';
  readonly habits = { format: 'ndjson' } as const;
  readonly #file: NdjsonFile;
  readonly #hints: Hints;
  readonly #reader: NdjsonReader;
  /** One for each cell of a batch. */
  readonly #columns: Destination[] = [];
  readonly #cells = new Map<string, number>();
  /** By the core's index. */
  readonly #keys: { name: string; placement: Placement }[] = [];
  #schema: Schema = { fields: [], keyed: true };

  /** `names` are keys that get their cells at once. */
  constructor(
    file: NdjsonFile,
    hints: Hints,
    readonly names: readonly string[],
  ) {
    this.#file = file;
    this.#hints = hints;
    this.#reader = new NdjsonReader(hints.owner, file);
    this.#addColumns(hints.matcher.byKeys(names));
  }

  get schema(): Schema | undefined {
    return this.#columns.length > 0 ? this.#schema : undefined;
  }

  get dialect(): OpenFile['dialect'] {
    return { ...this.#hints.given, format: 'ndjson', encoding: this.#file.text.encoding.label };
  }

  #addColumns(placements: readonly Placement[]): void {
    const width = this.#columns.length;
    for (const placement of placements) {
      if (!placement || isRefusal(placement) || this.#cells.has(placement.name)) continue;
      this.#cells.set(placement.name, this.#columns.push(placement) - 1);
    }
    if (this.#columns.length === width) return;
    this.#reader.setIntakes(this.#columns.map(({ type }) => (type ? intakeOf(type) : {})));
    this.#schema = { fields: this.#columns.map((column, cell) => this.#fieldOf(column, cell)), keyed: true };
  }

  /** A string is its column's text form, except that the server's DateStyle never decides a date. */
  #fieldOf({ name, spelling }: Destination, cell: number): SchemaField {
    const { dateOrder } = this.#hints.given;
    return {
      name,
      cell,
      spelling: spelling?.kind === 'date' ? { ...spelling, dateOrder, hasOwnNull: true } : undefined,
    };
  }

  #placeNewKeys(): void {
    const { first, names } = this.#reader.newKeys();
    const placements = this.#hints.matcher.byKeys(names);
    this.#addColumns(placements);
    this.#keys.length = first;
    placements.forEach((placement, index) => {
      this.#keys.push({ name: names[index] as string, placement });
      this.#reader.place(
        first + index,
        isRefusal(placement) ? 'refused' : placement && (this.#cells.get(placement.name) as number),
      );
    });
  }

  readonly #cellIn = (text: string, cell: number) => {
    const fills = (placement: Placement | undefined) =>
      !isRefusal(placement) && placement?.name === this.#columns[cell]?.name;
    return valueInLine(encodeText(text), (key) => fills(this.#keys.find(({ name }) => name === key)?.placement));
  };

  readonly #origins: Part['origins'] = (batch, withText) => fileOrigins(batch, withText && this.#cellIn);

  async next(): Promise<Part | BadRow | null> {
    for (;;) {
      const next = this.#reader.read();
      if (next instanceof Batch) return { batch: next, schema: this.#schema, origins: this.#origins };
      if (next === 'done') return null;
      if (next === 'needs input') await this.#file.input.pour(this.#reader);
      else if (next === 'new keys') this.#placeNewKeys();
      else return { problem: this.#problem(next), text: decodeText(next.raw), fatal: next.fault === 'ROW_TOO_LARGE' };
    }
  }

  #problem(record: RecordFault): Problem {
    const { fault, line } = record;
    const { name = '', placement } = this.#keys[record.column ?? -1] ?? {};
    if (isRefusal(placement) && fault === 'REFUSED_KEY') return { ...placement, line };
    const column = isRefusal(placement) ? undefined : placement?.name;
    if (fault !== 'REPEATED_COLUMN')
      return { ...ndjsonProblem(record, this.#file.maxRowBytes, this.#file.text.encoding), column };
    const reason = `a name is repeated: ${quoted(name)} and another key both mean the column ${quoted(column ?? '')}`;
    return { code: '42701', reason, hint: 'Map one of the two in columns.', line, column };
  }

  chooseTypes(fields: readonly SchemaField[], surveys: readonly Survey[]): Guess[] {
    return fields.map(({ cell }, at) =>
      guessJsonType(this.#reader.kindsIn(cell), surveys[at] as Survey, this.#hints.given),
    );
  }

  finish(): void {
    this.#hints.warnings.add('BLANK_ROWS_DROPPED', 'blank rows were dropped', this.#reader.remarks().blankRows);
  }
}

async function open(bytes: Lookahead, hints: Hints): Promise<OpenFile> {
  const { given, maxRowBytes, warnings } = hints;
  checkNdjsonDialect(given);
  await refuseContainers(bytes, 'NDJSON');
  // JSON is UTF-8 by its standard, so a byte that is not makes a bad row and no guess.
  const text = await DecodedText.open(bytes, given.encoding ?? 'utf-8', warnings, false);
  const input = withoutFooter(new Lookahead(text), given.skipFooter);
  await skipLines(input, given.skipLines ?? 0);
  const sort = await sortOfJson(input, true);
  if (sort && sort !== 'lines') throw wrongJson(sort, 'NDJSON');

  return openLines({ input, text, firstLine: 1 + (given.skipLines ?? 0), maxRowBytes }, hints);
}

export async function openLines(file: NdjsonFile, hints: Hints): Promise<OpenFile> {
  const { matcher } = hints;
  const ahead = matcher.firstKeys?.bytes ? await firstKeys(file, matcher.firstKeys.bytes) : [];
  return new KeyedReader(file, hints, matcher.firstKeys?.take(ahead) ?? []);
}

export const ndjsonFormat: Format = { recognises: isNdjson, open };
