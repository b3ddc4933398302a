// Reads Parquet and Arrow, whose columns have types. Where nothing needs to read a cell, the rows travel in binary
// form, as columns.ts decides. Otherwise they are printed as PostgreSQL would print them, and load as any text does.
import { decodeText } from '../../base/bytes.js';
import { CopyError, quoted } from '../../base/error.js';
import { withoutUndefined } from '../../base/objects.js';
import type { Batch } from '../../core/batch.js';
import { CellSource, type MadeRows } from '../../core/cells.js';
import type { Input } from '../../input/input.js';
import { checkWidth } from '../../schema/columns.js';
import type { Destination } from '../../schema/matcher.js';
import { Styles } from '../../schema/styles.js';
import type { Guess } from '../../schema/type-guess.js';
import { valueProblem } from '../../schema/value-faults.js';
import { type FileDialect, refuseFields } from '../file-dialect.js';
import { type Hints, nestingFor, type OpenFile } from '../format.js';
import { linesFrom } from '../origins.js';
import { csvRecord } from '../records-as-csv.js';
import { refuseContainers } from '../signatures.js';
import { StyleResolver } from '../style-resolver.js';
import type { BadRow, Part, Schema, SchemaField } from '../table.js';
import { type AssembledRows, Assembler } from './assembler.js';
import { type Column, columnFor, withForms } from './columns.js';
import { flatten, type Node } from './nodes.js';
import { type AssembledSource, ReadAhead } from './read-ahead.js';
import { openStructs } from './structs.js';

type FormatName = 'Parquet' | 'Arrow';

interface ColumnarFile<Own> {
  format: FormatName;
  /** One for each column. */
  nodes: readonly Node<Own>[];
  /** The columns that hold an unnamed pandas index. */
  unnamed: readonly string[];
  /** Retypes a column by its destination, as when Parquet's bare bytes go to a column of text. */
  adapt?(node: Node<Own>, to: Destination): Node<Own>;
  rows(assembler: Assembler<Own>): AssembledSource;
}

/**
 * Typed values are read as PostgreSQL's own text, and need no spelling. There are three exceptions: 5.0 must fit an
 * integer column, a nested list must fit an array, and no date may depend on the server's DateStyle.
 */
function spellingOf({ node, type, to: { spelling } }: Column, { dateOrder }: FileDialect): SchemaField['spelling'] {
  const applies =
    spelling?.kind === 'number' ? spelling.whole && type.kind !== 'text' : /^(date|list)$/.test(spelling?.kind ?? '');
  if (!spelling || !applies) return undefined;
  // In a list of JSON texts, one that is an array is still one element.
  const lists = spelling.jsonHandling?.lists || node.children[0]?.leaf?.type.kind === 'json';
  const times = { zone: node.leaf?.type.zone };
  return {
    ...spelling,
    times,
    decimal: '.',
    dateOrder,
    hasOwnNull: true,
    jsonHandling: { ...spelling.jsonHandling, lists },
  };
}

/** Whether the column has strings for a number, date or the like. They are read as the same text in CSV would be. */
const isSpelled = ({ node, to }: Column): boolean =>
  node.leaf?.type.kind === 'text' && /^(number|date|time|duration|boolean)$/.test(to.spelling?.kind ?? '');

function cellsOf({ width, cells, text }: Pick<MadeRows, 'width' | 'cells' | 'text'>, row: number): (string | null)[] {
  const spans = new Int32Array(cells.buffer, cells.byteOffset + 8 * row * width, 2 * width);
  return Array.from({ length: width }, (_, column) => {
    const at = spans[2 * column] as number;
    const length = spans[2 * column + 1] as number;
    return length < 0 ? null : decodeText(text.subarray(at, at + length));
  });
}

class ColumnarReader implements OpenFile {
  readonly typed = true;
  readonly #columns: readonly Column[];
  readonly #assembler: Assembler;
  readonly #rows: ReadAhead;
  readonly #styles: Styles;
  readonly #resolver: StyleResolver;
  readonly #hints: Hints;
  readonly #cells: CellSource;
  #bad: BadRow | undefined;
  /** The origins of the last batch's rows. */
  #origins!: Part['origins'];

  constructor(
    readonly names: readonly string[],
    readonly format: Lowercase<FormatName>,
    assembler: Assembler,
    rows: AssembledSource,
    hints: Hints,
  ) {
    this.#columns = assembler.columns;
    this.#assembler = assembler;
    this.#rows = new ReadAhead(rows, hints.owner);
    this.#styles = new Styles(hints.given, '');
    this.#hints = hints;
    this.#cells = new CellSource(hints.owner);
    const fields = this.#columns.map((column, cell) => {
      const { to, holds } = column;
      if (isSpelled(column)) this.#styles.add(cell, to, { hasOwnNull: true });
      return {
        name: to.name,
        cell,
        holds,
        spelling: typeof holds === 'object' ? undefined : spellingOf(column, hints.given),
      };
    });
    this.#resolver = new StyleResolver({ fields, binary: !!fields[0]?.holds }, this.#styles, this.#rows.look, hints);
  }

  get schema(): Schema {
    return this.#resolver.schema;
  }

  /** Typed numbers are printed with a point. Beside strings with decimal commas, no one mark holds for a row. */
  get retryDialect(): OpenFile['retryDialect'] {
    const { decimal, dateOrder } = this.#styles.used;
    return withoutUndefined({ format: 'csv', delimiter: ',', decimal: decimal === ',' ? undefined : '.', dateOrder });
  }

  get header(): string {
    return `${csvRecord(this.#columns.map(({ node }) => node.name))}\n`;
  }

  get dialect(): OpenFile['dialect'] {
    return { ...this.#hints.given, format: this.format };
  }

  #badRow(rows: AssembledRows): BadRow | undefined {
    if (!rows.bad) return undefined;
    const { fault, line, column } = rows.bad;
    const { node, to, type, form } = this.#columns[column] as Column;
    const cells = cellsOf(rows, rows.count - 1);
    // Of bad values, only text that is not JSON is kept.
    const isJson = form.startsWith('json') && (!!node.leaf || fault === 'ZERO_ESCAPE');
    const value = isJson ? (cells[column] ?? null) : null;
    const problem = valueProblem(fault, { name: to.name, type: (value !== null && to.type) || type }, line, value);
    if (fault === 'DATETIME_RANGE' && flatten(node).some(({ leaf }) => leaf?.type.convention === 'legacy calendar')) {
      problem.reason = "a date before 1582, or a time before 1900, is in Spark's legacy calendar, which cannot be read";
      problem.hint =
        "Have it written with Spark's datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED.";
    }
    return { problem, text: this.schema.binary ? '' : csvRecord(cells) };
  }

  async next(): Promise<Part | BadRow | null> {
    if (this.#resolver.rest) return this.#partOf(this.#resolver.rest);
    const bad = this.#bad;
    this.#bad = undefined;
    if (bad) return bad;
    const rows = await this.#rows.next();
    if (!rows) return null;
    this.#bad = this.#badRow(rows);
    const good = rows.count - (rows.bad ? 1 : 0);
    if (good === 0) return this.next();

    let kept: Parameters<typeof cellsOf>[0] | undefined;
    this.#origins = (batch: Batch, withText: boolean) => {
      const lines = linesFrom(batch.line(0));
      const { start } = batch;
      if (!withText || this.schema.binary) return lines;
      kept ??= { width: rows.width, cells: rows.cells.slice(), text: rows.text.slice() };
      const own = kept;
      return {
        line: lines.line,
        text: (row: number) => csvRecord(cellsOf(own, start + row)),
        cell: (row: number, cell: number) => cellsOf(own, start + row)[cell],
        textBytes: batch.textBytes,
        withoutText: () => lines,
      };
    };
    return this.#partOf(this.#cells.adopt(rows, this.schema.binary).slice(0, good));
  }

  async #partOf(rows: Batch): Promise<Part> {
    if (this.#styles.findCurrencies(rows)) this.#resolver.refresh();
    const batch = await this.#resolver.take(rows);
    return { batch, schema: this.schema, origins: this.#origins };
  }

  chooseTypes(fields: readonly SchemaField[]): Guess[] {
    return fields.map(({ cell }) => ({ type: (this.#columns[cell] as Column).type.name }));
  }

  finish(): void {
    const message = 'times in nanoseconds were rounded to the microseconds that PostgreSQL keeps';
    this.#hints.warnings.add('NANOSECONDS_ROUNDED', message, this.#assembler.rounded);
    this.#styles.warnOfCurrencies(this.#hints.warnings);
  }
}

export async function checkStart(input: Input, { given }: Hints, format: FormatName, fits: boolean): Promise<void> {
  refuseFields(given, format, ['null', 'forceNull', 'forceNotNull', 'skipLines', 'skipFooter']);
  if (fits) return;
  await refuseContainers(input, format);
  throw new CopyError(`the file is not ${format}`, { code: `NOT_${format.toUpperCase()}` });
}

/**
 * The column to leave out, if an unnamed pandas index only holds the row numbers from before a filter. It is kept if it
 * may be the table's ids.
 */
function rowNumbers(
  { nodes, unnamed }: Pick<ColumnarFile<unknown>, 'nodes' | 'unnamed'>,
  { matcher: { heading }, warnings }: Hints,
): number[] {
  const at = nodes.findIndex(({ name, leaf }) => name === unnamed[0] && leaf?.type.kind.startsWith('int'));
  const name = unnamed[0] as string;
  if (at < 0 || unnamed.length > 1 || !heading || heading.listed || heading.namesColumn(name)) return [];
  if (heading.lacksId(nodes.map((node) => node.name))) return [];
  warnings.add(
    'ROW_NUMBERS_DROPPED',
    `pandas' index has no name, so it was left out. To keep it, map ${quoted(name)} in columns`,
  );
  return [at];
}

export async function openColumnar<Own>(input: Input, hints: Hints, file: ColumnarFile<Own>): Promise<OpenFile> {
  const { format, unnamed } = file;
  const nesting = await nestingFor(hints);
  const nodes = nesting ? openStructs(file.nodes, nesting) : file.nodes;
  const names = nodes.map(({ name }) => name);
  const { destinations, errors } = hints.matcher.byHeader({
    names,
    named: true,
    spacers: rowNumbers({ nodes, unnamed }, hints),
  });
  if (errors[0]) throw errors[0];

  const columns = nodes.flatMap((node, at) => {
    const to = destinations[at];
    return to ? columnFor(file.adapt?.(node, to) ?? node, to) : [];
  });
  checkWidth(columns.length);
  const setup = { format, maxRowBytes: hints.maxRowBytes, budget: input.budget };
  const assembler = new Assembler(withForms(columns, hints), setup);
  return new ColumnarReader(
    names,
    format.toLowerCase() as Lowercase<FormatName>,
    assembler,
    file.rows(assembler),
    hints,
  );
}
