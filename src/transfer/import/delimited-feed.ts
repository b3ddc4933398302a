// Gives an import the rows of a CSV, text or binary file, with its columns matched to the table's.
import { decodeText, encodeText } from '../../base/bytes.js';
import { CopyError, invalidOption, quoted } from '../../base/error.js';
import { formatSync } from '../../codec/format.js';
import { Batch } from '../../core/batch.js';
import type { Fault } from '../../core/faults.js';
import { rowLimit } from '../../formats/copy/dialect.js';
import { openPlainFile } from '../../formats/copy/reader.js';
import { SavedFileRows } from '../../formats/csv/reader.js';
import { takeSample } from '../../formats/csv/sniff/sample.js';
import { detectShape, type FileShape } from '../../formats/csv/sniff/shape.js';
import { type FileDialect, followsCopyRules } from '../../formats/file-dialect.js';
import type { BadRow, FileRows } from '../../formats/table.js';
import type { Lookahead } from '../../input/lookahead.js';
import { isList, namesOf } from '../../schema/names.js';
import { ambiguous } from '../../schema/question.js';
import { styledColumn, unanimous } from '../../schema/styles.js';
import { columnsByPosition, headingTarget, matchColumns, type Target } from '../../schema/target.js';
import { guessTypes, TypeGuess } from '../../schema/type-guess.js';
import { type NewColumn, newColumnNames } from './create/create.js';
import { type FeedContext, type FormatFeed, fileOrigins, type ImportContext, type RowOrigins } from './feed.js';
import { createLayout, type Layout, targetOf } from './layout.js';
import { checkTransformed, isTransformed } from './transform.js';

const ONLY_FOR_READING = { header: false, forceNull: false, forceNotNull: false, encoding: undefined };

/** A file's column names, and whether a header had them. */
interface FileNames {
  names: string[];
  named: boolean;
}

/** A header that names the listed columns in another order contradicts the list. */
function checkOrder(header: readonly string[], listed: readonly (string | null)[], line: number): void {
  const at = header.findIndex((name, index) => listed.includes(name) && listed[index] !== name);
  if (at < 0) return;
  const both = `the header has ${quoted(header[at] ?? '')} where columns has ${quoted(listed[at] ?? '')}`;
  throw new CopyError(`${both}: to go by columns alone, set header to true`, { code: 'AMBIGUOUS_FILE', line });
}

/** The server reads money by lc_monetary, under which a point may separate thousands. */
async function moneyTakesPoint({ lease }: ImportContext): Promise<boolean> {
  const { rows } = await lease.wait(lease.driver.query('SELECT 1.5::pg_catalog.money'));
  return !!rows[0]?.[0]?.includes('1.5');
}

export class DelimitedFeed implements FormatFeed {
  layout: Layout | undefined;
  readonly #context: ImportContext;
  readonly #given: FileDialect;
  readonly #maxRowBytes: number;
  readonly #input: Lookahead;
  #shape: FileShape | undefined;
  #rows: FileRows | undefined;
  #headerNames: string[] = [];
  /** For a table that is being created: its column for each of the file's, and their guesses. */
  #created: { targets: (string | null)[]; guesses: TypeGuess[] } | undefined;

  constructor(context: ImportContext, input: Lookahead, given: FileDialect) {
    this.#context = context;
    this.#given = given;
    this.#maxRowBytes = rowLimit(context.options.maxRowBytes);
    this.#input = input;
  }

  get headerText(): string {
    const shape = this.#shape;
    // The records are UTF-8 by now, and the mark tells a spreadsheet so.
    if (shape) return (shape.text.encoding.label === 'utf-8' ? '' : '\ufeff') + shape.headerText;
    const dialect = this.#rows?.dialect;
    return dialect?.header ? decodeText(formatSync([this.#headerNames], { ...dialect, ...ONLY_FOR_READING })) : '';
  }

  get habits(): FileDialect {
    if (!this.#shape) return {};
    const { delimiter, quote, escape, spaceAfterDelimiter } = this.#shape.syntax;
    const styles = this.layout?.columns.map(({ local }) => local) ?? [];
    const marks = styles.map((style) =>
      style?.kind === 'number' && style.decimal !== '?' ? style.decimal : undefined,
    );
    return {
      delimiter: this.#shape.dialect.header ? undefined : delimiter,
      quote: quote === '"' ? undefined : quote,
      escape: escape === quote ? undefined : escape,
      spaceAfterDelimiter: spaceAfterDelimiter || undefined,
      decimal: unanimous(marks),
      dateOrder: unanimous(styles.map((style) => (style?.kind === 'date' ? style.dateOrder : undefined))),
    };
  }

  /** Reads up to the first row. */
  #readStart(target: Target | undefined): Promise<FileNames> {
    return followsCopyRules(this.#given) ? this.#openPlainFile(target) : this.#detectShape(target);
  }

  async #openPlainFile(target: Target | undefined): Promise<FileNames> {
    const { owner, options } = this.#context;
    const listed = isList(options.columns) ? options.columns : undefined;
    const byPosition = !!listed || !this.#given.header || this.#given.header === 'match';
    const names = byPosition && target ? columnsByPosition(target) : listed;
    const known = { names: names && namesOf(names), types: undefined, width: names?.length };
    this.#rows = await openPlainFile(owner, this.#input, this.#given, this.#maxRowBytes, known);
    this.#headerNames = (await this.#rows.columns()).names;
    return { names: this.#headerNames, named: !byPosition };
  }

  async #detectShape(target: Target | undefined): Promise<FileNames> {
    const hints = { given: this.#given, maxRowBytes: this.#maxRowBytes, target: target && headingTarget(target) };
    this.#shape = await detectShape(this.#input, hints, this.#context.warnings);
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

  async open({ table, options }: FeedContext): Promise<void> {
    if (this.#given.format === 'binary' && Object.keys(options.transform ?? {}).length > 0)
      throw invalidOption('transform takes text, and a binary file has none');
    const targets = this.#created?.targets ?? (await this.#matchColumns(targetOf(table, options)));
    // An empty file has no columns, and no rows to need them.
    if (targets.length === 0) return;
    const layout = { ...createLayout(this.#context, table, targets), binary: this.#given.format === 'binary' };
    checkTransformed(options, layout);
    this.layout = layout;
    const shape = this.#shape;
    if (!shape) return;

    const styled = layout.columns.flatMap((filled) => {
      const { source, column } = filled;
      if (typeof source !== 'number' || isTransformed(options, column.name)) return [];
      const one = styledColumn(source, column.name, column.type, this.#given, column.category);
      filled.local = one.style;
      return [one];
    });
    const money = styled.filter(({ type }) => type.name === 'money');
    if (money.length > 0 && !(await moneyTakesPoint(this.#context))) {
      for (const { style } of money) style.kind = 'nulls';
    }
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
    const { columns, errors } = matchColumns(named ? names : undefined, target, line, this.#shape);
    if (errors[0] && names.length > 0) throw errors[0];
    if (named && isList(target.mapping) && this.#given.header === undefined) checkOrder(names, columns, line);
    return columns;
  }

  async next(): Promise<Batch | BadRow | null> {
    const next = this.layout && this.#rows ? await this.#rows.next() : null;
    if (next instanceof Batch) this.#observe(next);
    if (!next) this.#rows?.finish();
    return next;
  }

  #observe(batch: Batch): void {
    this.#created?.guesses.forEach((guess, source) => {
      for (let row = 0; row < batch.rows && !guess.isText; row++) guess.add(batch.cell(row, source));
    });
  }

  origins(batch: Batch, from: number, to: number, withText: boolean): RowOrigins {
    return fileOrigins(batch, from, to, withText && !this.layout?.binary && this.#cellIn);
  }

  readonly #cellIn = (text: string, source: number) => {
    const syntax = this.#shape?.syntax ?? { format: 'csv', ...this.#rows?.dialect, maxRowBytes: this.#maxRowBytes };
    return takeSample({ bytes: encodeText(text), whole: true }, syntax, 1).rows[0]?.cells[source];
  };

  async restyle(fault: Fault, batch: Batch, row: number, source: number): Promise<boolean> {
    if (!this.layout || !(await this.#rows?.restyle(fault, batch, row, source))) return false;
    this.layout = { ...this.layout };
    return true;
  }
}
