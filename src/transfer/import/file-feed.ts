import { decodeText, encodeText } from '../../base/bytes.js';
import { CopyError, invalidOption, quoted } from '../../base/error.js';
import { rowLimit } from '../../codec/dialect.js';
import { formatSync } from '../../codec/format.js';
import { type BinarySource, SourceReader } from '../../codec/source.js';
import { Batch } from '../../core/batch.js';
import type { Fault } from '../../core/faults.js';
import type { ReaderSetup } from '../../core/reader.js';
import { checksum } from '../../core/stateless.js';
import { unpack } from '../../detect/container.js';
import { type BadRow, type FileRows, SavedFileRows } from '../../detect/file.js';
import type { Lookahead } from '../../detect/lookahead.js';
import { isList } from '../../detect/names.js';
import { openPlainFile } from '../../detect/plain-file.js';
import { takeSample } from '../../detect/sample.js';
import { ambiguous, detectShape, type FileDialect, type FileShape, followsCopyRules } from '../../detect/shape.js';
import { styledColumn } from '../../detect/styles.js';
import { columnsByPosition, headingTarget, matchColumns, type Target } from '../../detect/target.js';
import { guessTypes, TypeGuess } from '../../detect/type-guess.js';
import type { Table } from '../table.js';
import { type NewColumn, newColumnNames } from './create.js';
import type { Feed, ImportContext, RowOrigins } from './feed.js';
import { createLayout, type Layout, targetOf } from './layout.js';

const ONLY_FOR_READING = { header: false, forceNull: false, forceNotNull: false, encoding: undefined };

export class FileFeed implements Feed {
  bytes = 0;
  crc32c = 0;
  layout: Layout | undefined;
  readonly #context: ImportContext;
  readonly #given: FileDialect;
  readonly #maxRowBytes: number;
  readonly #source: SourceReader;
  #unpacked: Awaited<ReturnType<typeof unpack>> | undefined;
  #shape: FileShape | undefined;
  #rows: FileRows | undefined;
  #headerNames: string[] = [];
  /** For a table that is being created: its column for each of the file's, and their guesses. */
  #created: { targets: (string | null)[]; guesses: TypeGuess[] } | undefined;

  constructor(context: ImportContext, source: BinarySource, given: FileDialect) {
    this.#context = context;
    this.#given = given;
    this.#maxRowBytes = rowLimit(context.options.maxRowBytes);
    this.#source = new SourceReader(source, context.lease.signal);
  }

  get totalBytes(): number | undefined {
    return this.#source.size;
  }

  /** What a file of rejected records needs in order to be read as this one was. */
  get preamble(): { text: string; decimal: string | undefined; dateOrder: string | undefined } {
    const shape = this.#shape;
    const dialect = this.#rows?.dialect;
    const plainHeader = dialect?.header
      ? decodeText(formatSync([this.#headerNames], { ...dialect, ...ONLY_FOR_READING }))
      : '';
    const styles = this.layout?.columns.map(({ local }) => local) ?? [];
    return {
      text: shape ? (shape.text.encoding.label === 'utf-8' ? '' : '\ufeff') + shape.headerText : plainHeader,
      decimal: styles.find((style) => style?.kind === 'number' && style.decimal === ',')?.decimal,
      dateOrder: styles.find((style) => style?.kind === 'date' && style.dateOrder)?.dateOrder,
    };
  }

  async #input(): Promise<Lookahead> {
    const read = async () => {
      const chunk = await this.#source.read();
      this.bytes += chunk?.length ?? 0;
      if (chunk) this.crc32c = checksum(chunk, this.crc32c);
      return chunk;
    };
    this.#unpacked = await unpack({ read });
    return this.#unpacked.input;
  }

  /** Reads up to the first row, and gives the file's column names and whether a header had them. */
  async #readStart(target: Target | undefined): Promise<{ names: string[]; named: boolean }> {
    const { owner, options, warnings } = this.#context;
    const [given, maxRowBytes, input] = [this.#given, this.#maxRowBytes, await this.#input()];
    if (followsCopyRules(given)) {
      const byPosition = isList(options.columns) || !given.header || given.header === 'match';
      const names = !byPosition
        ? undefined
        : target
          ? columnsByPosition(target)
          : isList(options.columns)
            ? options.columns
            : undefined;
      this.#rows = await openPlainFile(owner, input, given, maxRowBytes, {
        names,
        types: undefined,
        width: names?.length,
      });
      this.#headerNames = (await this.#rows.columns()).names;
      return { names: this.#headerNames, named: !byPosition };
    }
    const hints = { given, maxRowBytes, target: target && headingTarget(target), namesColumns: !target };
    this.#shape = await detectShape(input, hints, warnings);
    const [question] = this.#shape.questions;
    if (question) throw ambiguous(question, this.#shape.firstLine);
    return { names: this.#shape.names, named: !!this.#shape.dialect.header };
  }

  async proposeColumns(): Promise<string[]> {
    if (this.#given.format === 'binary') throw invalidOption('create cannot find the types of a binary file');
    const targets = newColumnNames((await this.#readStart(undefined)).names, this.#context);
    this.#created = { targets, guesses: targets.map(() => new TypeGuess()) };
    return targets.filter((name) => name !== null);
  }

  guessedColumns(): NewColumn[] {
    const { targets = [], guesses = [] } = this.#created ?? {};
    const found = guessTypes(guesses, this.#given, this.#shape?.dialect.delimiter ?? ',');
    return found.flatMap((guess, source) => {
      const name = targets[source];
      // Under COPY's rules nothing is rewritten, and NA is no NULL.
      const rewrites = guess.decimal || guess.dateOrder || guesses[source]?.spelledNull;
      return typeof name === 'string' && (this.#shape || !rewrites) ? [{ name, ...guess }] : [];
    });
  }

  async open(table: Table): Promise<void> {
    const targets = this.#created?.targets ?? (await this.#matchColumns(targetOf(table, this.#context.options)));
    // An empty file has no columns, and no rows to need them.
    if (targets.length === 0) return;
    const layout = { ...createLayout(this.#context, table, targets), binary: this.#given.format === 'binary' };
    this.layout = layout;
    const shape = this.#shape;
    if (!shape) return;

    const styled = layout.columns.flatMap((filled) => {
      const { source, column } = filled;
      if (typeof source !== 'number') return [];
      const one = styledColumn(source, column.name, column.type, this.#given, column.category);
      filled.local = one.style;
      return [one];
    });
    const known = {
      names: targets.map((name, source) => name ?? shape.names[source] ?? ''),
      types: undefined,
      width: targets.length,
    };
    this.#rows = new SavedFileRows(this.#context.owner, shape, known, styled, this.#context.warnings);
  }

  async #matchColumns(target: Target): Promise<(string | null)[]> {
    const { names, named } = await this.#readStart(target);
    if (names.length === 0 && (named || !this.#shape)) return [];
    const line = this.#shape?.firstLine ?? 1 + (this.#given.skipLines ?? 0);
    const { columns, errors } = matchColumns(named ? names : undefined, target, line);
    if (errors[0] && names.length > 0) throw errors[0];
    const misplaced =
      named && isList(target.mapping)
        ? names.findIndex((name, at) => columns.includes(name) && columns[at] !== name)
        : -1;
    if (misplaced >= 0 && this.#given.header === undefined) {
      const both = `the header has ${quoted(names[misplaced] ?? '')} where columns has ${quoted(columns[misplaced] ?? '')}`;
      throw new CopyError(`${both}: to go by columns alone, set header to true`, { code: 'AMBIGUOUS_FILE', line });
    }
    return columns;
  }

  async next(): Promise<Batch | BadRow | null> {
    const next = this.layout && this.#rows ? await this.#rows.next() : null;
    if (next instanceof Batch) this.#observe(next);
    if (next) return next;
    this.#rows?.finish();
    // An end marker may come before the end of the source, which the result describes whole.
    while (await this.#unpacked?.input.read());
    return null;
  }

  #observe(batch: Batch): void {
    this.#created?.guesses.forEach((guess, source) => {
      for (let row = 0; row < batch.rows && !guess.isText; row++) guess.add(batch.cell(row, source));
    });
  }

  origins(batch: Batch, from: number, to: number, withText: boolean): RowOrigins {
    const origins = batch.origins(from, to, withText);
    const binary = this.layout?.binary;
    const syntax: ReaderSetup = this.#shape?.syntax ?? {
      ...this.#rows?.dialect,
      format: this.#given.format ?? 'csv',
      maxRowBytes: this.#maxRowBytes,
    };
    const text = (row: number) => (binary ? '' : origins.text(row));
    const cell = (row: number, source: number) =>
      takeSample({ bytes: encodeText(text(row)), whole: true }, syntax, 1).rows[0]?.cells[source];
    return { line: (row) => origins.line(row), text, cell: binary ? () => undefined : cell };
  }

  async restyle(fault: Fault, batch: Batch, row: number, source: number): Promise<boolean> {
    if (!this.layout || !(await this.#rows?.restyle(fault, batch, row, source))) return false;
    this.layout = { ...this.layout };
    return true;
  }

  close(): void {
    this.#unpacked?.close();
    this.#source.close();
  }
}
