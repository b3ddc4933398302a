// Reads NDJSON, one object a line. The core stops before a line that has new keys, and the matcher then says
// which column each fills. A column gets the next cell of the batch when a key first names it.

import { decodeText, encodeText } from '../../base/bytes.js';
import { quoted } from '../../base/error.js';
import { withoutUndefined } from '../../base/objects.js';
import type { Problem } from '../../base/problem.js';
import { Batch } from '../../core/batch.js';
import { NdjsonReader } from '../../core/ndjson.js';
import type { RecordFault } from '../../core/reader.js';
import { DecodedText } from '../../input/decoded-text.js';
import { skipLines, withoutFooter } from '../../input/lines.js';
import { Lookahead, MAX_LOOKAHEAD_BYTES } from '../../input/lookahead.js';
import type { ColumnStats } from '../../schema/column-stats.js';
import { type Destination, isProblem, jsonHandlingOf, type Placement } from '../../schema/matcher.js';
import { Styles } from '../../schema/styles.js';
import type { Guess } from '../../schema/type-guess.js';
import { checkNdjsonDialect } from '../file-dialect.js';
import { type Format, type Hints, nestingFor, type OpenFile } from '../format.js';
import { fileOrigins } from '../origins.js';
import { refuseContainers } from '../signatures.js';
import { peekFrom, type ScanAhead, StyleResolver } from '../style-resolver.js';
import { type BadRow, fieldsOf, type Part, type Schema, type SchemaField } from '../table.js';
import { ndjsonProblem } from './faults.js';
import { guessJsonType } from './guess.js';
import { LineKeys } from './keys.js';
import { firstKeys, keysIn, type NdjsonFile, valueInLine, visitLines } from './lines.js';
import { isNdjson, sortOfJson, wrongJson } from './recognise.js';

/** For the budget: the search for a key's column takes as long as this many bytes. */
const NEW_KEY_BYTES = 1024;
/** The same for each entry in the table of null objects, which is written anew with each new key. */
const NULL_ENTRY_BYTES = 16;

/** Each change of the columns takes time for every column. After so many, the keys of the lines ahead are added at once. */
const CHANGES_BEFORE_LOOKAHEAD = 16;

class KeyedReader implements OpenFile {
  readonly header = '';
  readonly #file: NdjsonFile;
  readonly #hints: Hints;
  readonly #reader: NdjsonReader;
  /** One for each cell of a batch. */
  readonly #columns: Destination[] = [];
  readonly #cells = new Map<string, number>();
  readonly #lineKeys: LineKeys;
  /** By the core's index. */
  readonly #keys: { name: string | undefined; placement: Placement }[] = [];
  /** The cells of the keys that a null object stands for. */
  readonly #cellsOfNulls = new Map<string, number | undefined>();
  readonly #styles: Styles;
  readonly #resolver: StyleResolver;
  #changes = 0;
  #keysAhead: string[] = [];

  /** `names` are keys that get their cells at once. */
  constructor(
    file: NdjsonFile,
    hints: Hints,
    readonly names: readonly string[],
  ) {
    this.#file = file;
    this.#hints = hints;
    this.#reader = new NdjsonReader(hints.owner, file);
    this.#lineKeys = new LineKeys(this.#reader, file.nesting);
    this.#styles = new Styles(hints.given, ',');
    this.#resolver = new StyleResolver({ fields: [], keyed: true }, this.#styles, this.#lookAhead, hints);
    this.#addColumns(hints.matcher.byKeys(names));
  }

  get schema(): Schema | undefined {
    return this.#columns.length > 0 ? this.#resolver.schema : undefined;
  }

  get retryDialect(): OpenFile['retryDialect'] {
    return withoutUndefined({ format: 'ndjson', dateOrder: this.#styles.used.dateOrder });
  }

  get dialect(): OpenFile['dialect'] {
    const { given } = this.#hints;
    const dateOrder = given.dateOrder ?? this.#styles.shown.dateOrder;
    return { ...given, format: 'ndjson', encoding: this.#file.text.encoding.label, dateOrder };
  }

  #addColumns(placements: readonly Placement[]): void {
    const width = this.#columns.length;
    for (const placement of placements) {
      if (!placement || isProblem(placement) || this.#cells.has(placement.name)) continue;
      this.#cells.set(placement.name, this.#columns.push(placement) - 1);
      // JSON has its own NULL, and its numbers have a point.
      this.#styles.add(this.#columns.length - 1, placement, { hasOwnNull: true, decimal: '?' });
    }
    if (this.#columns.length === width) return;
    this.#changes++;
    this.#reader.setJsonHandling(
      this.#columns.map(({ type, verbatim }) => (type ? jsonHandlingOf(type) : { wrappers: verbatim })),
    );
    this.#resolver.schema = { fields: fieldsOf(this.#columns), keyed: true };
  }

  readonly #lookAhead: ScanAhead = async (rest, bytes, visit) => {
    const firstLine = rest.line(0);
    const { input, maxRowBytes, nesting } = this.#file;
    const peeked = await peekFrom(rest, input, bytes);
    const placements = new Map(this.#keys.map(({ name, placement }) => [name, placement]));
    const cellOf = (key: string) => this.#cellOf(placements.get(key));
    await visitLines(peeked, { maxRowBytes, firstLine, nesting, width: this.#columns.length, cellOf }, visit);
    return peeked.whole;
  };

  #cellOf(placement: Placement | undefined): number | undefined {
    return placement && !isProblem(placement) ? this.#cells.get(placement.name) : undefined;
  }

  #placeNewKeys(): Promise<void> | undefined {
    const { first, members } = this.#lineKeys.takeNew();
    const { matcher, budget } = this.#hints;
    const placements = matcher.byKeys(members.flatMap(({ key }) => key ?? []));
    const ahead = this.#keysAhead.length > 0 ? matcher.byKeys(this.#keysAhead.splice(0)) : [];
    this.#addColumns([...placements, ...ahead]);
    this.#keys.length = first;
    members.forEach(({ key, problem = null }, index) => {
      const placement = key === undefined ? problem : (placements.shift() as Placement);
      this.#keys.push({ name: key, placement });
      this.#reader.place(first + index, isProblem(placement) ? 'refused' : (this.#cellOf(placement) ?? null));
    });
    const entries = this.#lineKeys.placeNulls(this.#cellOfNull);
    return budget?.step(NEW_KEY_BYTES * members.length + NULL_ENTRY_BYTES * entries);
  }

  readonly #cellOfNull = (key: string): number | undefined => {
    if (!this.#cellsOfNulls.has(key)) {
      const placements = this.#hints.matcher.byKeys([key]);
      this.#addColumns(placements);
      this.#cellsOfNulls.set(key, this.#cellOf(placements[0]));
    }
    return this.#cellsOfNulls.get(key);
  };

  async #findKeysAhead(rest: Batch): Promise<void> {
    const peeked = await peekFrom(rest, this.#file.input, MAX_LOOKAHEAD_BYTES);
    this.#keysAhead = await keysIn(peeked, this.#file, this.#hints.budget);
    this.#changes = 0;
  }

  readonly #cellIn = (text: string, cell: number) => {
    const fills = (placement: Placement | undefined) =>
      !isProblem(placement) && placement?.name === this.#columns[cell]?.name;
    const find = (key: string) => fills(this.#keys.find(({ name }) => name === key)?.placement);
    return valueInLine(encodeText(text), find, this.#file.nesting);
  };

  readonly #origins: Part['origins'] = (batch, withText) => fileOrigins(batch, withText && this.#cellIn);

  async next(): Promise<Part | BadRow | null> {
    for (;;) {
      const next = this.#resolver.rest ?? this.#reader.read();
      if (next instanceof Batch) {
        if (this.#changes >= CHANGES_BEFORE_LOOKAHEAD) await this.#findKeysAhead(next);
        if (this.#styles.findCurrencies(next)) this.#resolver.refresh();
        const batch = await this.#resolver.take(next);
        return { batch, schema: this.#resolver.schema, origins: this.#origins };
      }
      if (next === 'done') {
        if (this.#file.nesting) this.#hints.matcher.byKeys(this.#file.nesting.settleNulls());
        return null;
      }
      if (next === 'needs input') await this.#file.input.writeTo(this.#reader);
      else if (next === 'new keys') await this.#placeNewKeys();
      else return { problem: this.#problem(next), text: decodeText(next.raw), fatal: next.fault === 'ROW_TOO_LARGE' };
    }
  }

  #problem(record: RecordFault): Problem {
    const { fault, line } = record;
    const { name = '', placement } = this.#keys[record.column ?? -1] ?? {};
    if (isProblem(placement) && fault === 'REFUSED_KEY') return { ...placement, line };
    const column = isProblem(placement) ? undefined : placement?.name;
    if (fault !== 'REPEATED_COLUMN')
      return { ...ndjsonProblem(record, this.#file.maxRowBytes, this.#file.text.encoding), column };
    const reason = `a name is repeated: ${quoted(name)} and another key both mean the column ${quoted(column ?? '')}`;
    return { code: '42701', reason, hint: 'Map one of the two in columns.', line, column };
  }

  chooseTypes(fields: readonly SchemaField[], columnStats: readonly ColumnStats[]): Guess[] {
    return fields.map(({ cell }, at) =>
      guessJsonType(this.#reader.kindsIn(cell), columnStats[at] as ColumnStats, this.#hints.given),
    );
  }

  finish(): void {
    this.#styles.warnOfCurrencies(this.#hints.warnings);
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

export async function openLines(lines: NdjsonFile, hints: Hints): Promise<OpenFile> {
  const { matcher, budget } = hints;
  const file = { ...lines, nesting: await nestingFor(hints) };
  const bytes = matcher.firstKeys?.bytes;
  const ahead = bytes ? await firstKeys(file, bytes, !matcher.known?.newName, budget) : [];
  return new KeyedReader(file, hints, matcher.firstKeys?.take(ahead) ?? []);
}

export const ndjsonFormat: Format = { recognises: isNdjson, open };
