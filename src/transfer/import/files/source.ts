// Several files as one source. Each is opened and read as `importFile` would, and only its rows are joined.
import { invalidOption } from '../../../base/error.js';
import { errorInFile } from '../../../base/problem.js';
import { type Warning, Warnings } from '../../../base/warnings.js';
import type { Batch } from '../../../core/batch.js';
import { CellSource } from '../../../core/cells.js';
import { Owner } from '../../../core/owner.js';
import type { Bytes } from '../../../core/slice.js';
import { type FileDialect, followsCopyRules } from '../../../formats/file-dialect.js';
import { mappedNamesFor } from '../../../formats/format.js';
import { type BadRow, isBad, type Part, type Schema, type TableReader } from '../../../formats/table.js';
import { Meter } from '../../../input/meter.js';
import type { MappedNames } from '../../../schema/mapped-names.js';
import type { Matcher } from '../../../schema/matcher.js';
import type { SharedNesting } from '../../../schema/nesting.js';
import { runCallback } from '../../options.js';
import { type ImportContext, type LoadContext, needsStage } from '../context.js';
import type { ImportFileOptions } from '../options.js';
import { fileSource, type ImportSource } from '../source.js';
import { CommonTypes } from './common-types.js';
import { NameCells, placeName } from './name-cells.js';
import { partitionsOf } from './partitions.js';
import type { Places } from './places.js';
import type { FileQueue, QueuedFile } from './queue.js';

/** What is known of a file once it has been read. Its last rows may still be on their way. */
export interface FileFacts {
  read: number;
  bytes: number;
  crc32c: number;
  header: string;
  dialect: FileDialect;
  warnings: Warning[];
}

export interface FilesSetup {
  /** As the caller gave them. */
  options: ImportFileOptions;
  queue: FileQueue;
  places: Places;
  /** Whether folders in the names fill columns. */
  hasPartitions: boolean;
  onFile(facts: FileFacts): void;
}

/** Counts one file, and all of them. */
class FileMeter extends Meter {
  constructor(readonly total: Meter) {
    super();
  }

  override count<Chunk extends Bytes | null>(chunk: Chunk): Chunk {
    return super.count(this.total.count(chunk));
  }
}

interface CurrentFile {
  owner: Owner;
  warnings: Warnings;
  source: ImportSource;
  reader?: TableReader;
  cells?: NameCells;
  dialect: FileDialect;
  read: number;
}

export class FilesSource implements ImportSource {
  readonly meter = new Meter();
  /** The file that is being read, or else the last. */
  name: string | undefined;
  opened = 0;
  isFinished = false;
  readonly #context: ImportContext;
  readonly #setup: FilesSetup;
  /** Each column's place in a statement, whatever its place in a file. */
  readonly #order = new Map<string, number>();
  readonly #shared: SharedNesting = { nulls: new Map(), paths: new Map() };
  #mappedNames: MappedNames | undefined;
  #to!: { matcher: Matcher; table: LoadContext | undefined };
  #types: CommonTypes | undefined;
  #file: CurrentFile | undefined;
  #schema: { from: Schema; json: string; to: Schema } | undefined;
  /**
   * The last batch, whose lines were shifted. The shift is undone before the next read, since its reader may use the
   * batch again.
   */
  #shifted: { batch: Batch; by: number } | undefined;

  constructor(context: ImportContext, setup: FilesSetup) {
    this.#context = context;
    this.#setup = setup;
  }

  get appliesTimeRules(): boolean {
    return !followsCopyRules(this.#setup.options.dialect ?? {});
  }

  /** The header of the file that is being read. */
  get fileHeader(): string {
    return this.#file?.source.header ?? '';
  }

  async open(matcher: Matcher, table: LoadContext | undefined): Promise<TableReader> {
    this.#to = { matcher, table };
    this.#mappedNames = await mappedNamesFor(this.#setup.options);
    if (!table || this.#setup.options.addColumns) this.#types = new CommonTypes();
    return { next: () => this.#next(), chooseTypes: (fields) => this.#types?.choose(fields) ?? [] };
  }

  async #next(): Promise<Part | BadRow | null> {
    const { signal } = this.#context.lease;
    for (;;) {
      const queued = this.#file ? undefined : await this.#setup.queue.next(signal);
      if (!this.#file && !queued) return this.#addNullColumns();
      try {
        if (queued) await this.#begin(queued);
        const next = await this.#read(this.#file as CurrentFile);
        if (next) return next;
        await this.#end(this.#file as CurrentFile);
      } catch (error) {
        // An abort may be the server's refusal of an earlier file's row.
        signal.throwIfAborted();
        throw errorInFile(this.name as string, error);
      }
    }
  }

  /** With `flatten`, a key that was null in every file gets its column at the end. */
  #addNullColumns(): null {
    const keys = [...this.#shared.nulls.values()].flatMap((settle) => settle?.() ?? []);
    this.#shared.nulls.clear();
    if (keys.length > 0) this.#to.matcher.forFile?.([]).byKeys(keys);
    return null;
  }

  async #begin({ name, chunks }: QueuedFile): Promise<void> {
    const { options, places, hasPartitions } = this.#setup;
    const { matcher, table } = this.#to;
    const partitions = hasPartitions ? partitionsOf(name) : new Map<string, string | null>();
    const keys = [...partitions.keys(), ...(options.fileColumn === undefined ? [] : [options.fileColumn])];
    this.#mappedNames?.see(keys);
    const owner = new Owner();
    const warnings = new Warnings();
    const start = places.add(name);
    // Binary rows allow no column statistics and no added cells. And a stage must know before the first row whether
    // rows are binary.
    const needsText =
      !!this.#types || keys.length > 0 || (!!table && (needsStage(table) || !!table.table.selfReferences));
    const onDialect = (dialect: FileDialect) => (file.dialect = dialect);
    const source = fileSource(
      { ...this.#context, owner, warnings },
      chunks,
      { ...options, onDialect },
      { meter: new FileMeter(this.meter), needsText, shared: this.#shared, mappedNames: this.#mappedNames },
    );
    const file: CurrentFile = { owner, warnings, source, dialect: {}, read: 0 };
    this.#file = file;
    this.name = name;
    this.opened++;
    const own = matcher.forFile?.(keys) ?? matcher;
    file.reader = await source.open(own, table);
    // An empty file makes no columns, which would come before those of the next.
    const isEmpty = !file.reader.schema && source.meter.bytes === 0;
    const cells = isEmpty ? [] : placeName(name, partitions, own, options);
    if (cells.length > 0 && file.reader.schema?.binary)
      throw invalidOption('a binary file takes no column from its name or its folders');
    if (cells.length > 0) file.cells = new NameCells(cells, new CellSource(owner), this.#context.warnings);
    this.#types?.beginFile(file.reader, start, !!source.nullIsEmpty, cells);
  }

  async #read(file: CurrentFile): Promise<Part | BadRow | null> {
    this.#shifted?.batch.shiftLines(-this.#shifted.by);
    this.#shifted = undefined;
    const next = await (file.reader as TableReader).next();
    if (!next) return null;
    file.read += isBad(next) ? 1 : next.batch.rows;
    if (!isBad(next)) {
      this.#types?.see(next);
      return this.#partOf(file, next);
    }
    const own = next.problem.line;
    const line = own === undefined ? own : own + this.#setup.places.shiftFor(own, own);
    const cells = next.cells && { ...next.cells, part: this.#partOf(file, next.cells.part) };
    return { ...next, problem: { ...next.problem, line }, cells };
  }

  #partOf({ cells, source }: CurrentFile, part: Part): Part {
    const { batch, schema } = part;
    const by = this.#setup.places.shiftFor(batch.line(0), batch.line(batch.rows - 1));
    batch.shiftLines(by);
    this.#shifted = { batch, by };
    // The `emptyAsDefault` step cannot tell which kind of file a batch came from, so this case is handled here.
    if (this.#setup.options.emptyAsDefault && source.nullIsEmpty)
      batch.dropEmpty(
        schema.fields.map(({ cell }) => cell),
        true,
      );
    return { ...(cells?.add(part) ?? part), schema: this.#schemaOf(schema, cells) };
  }

  /**
   * Similar files share one schema object, so that nothing is planned again. It is `keyed`, since a later file may lack
   * a column.
   */
  #schemaOf(from: Schema, cells: NameCells | undefined): Schema {
    if (this.#schema?.from === from) return this.#schema.to;
    const whole = cells?.schemaOf(from) ?? from;
    const order = this.#order;
    for (const { name } of whole.fields) if (!order.has(name)) order.set(name, order.size);
    const fields = whole.fields.toSorted((a, b) => (order.get(a.name) as number) - (order.get(b.name) as number));
    const to = { ...whole, fields, keyed: whole.keyed || (!whole.binary && fields.length > 0) };
    const json = JSON.stringify(to);
    this.#schema = { from, json, to: json === this.#schema?.json ? this.#schema.to : to };
    return this.#schema.to;
  }

  async #end({ source, warnings }: CurrentFile): Promise<void> {
    const { lease, warnings: all } = this.#context;
    const { options, onFile } = this.#setup;
    const name = this.name as string;
    await source.finish?.();
    this.#types?.endFile();
    for (const { code, message, ...rest } of warnings.list()) all.add(code, message, { file: name, ...rest });
    const { read, dialect } = this.#file as CurrentFile;
    const { bytes, crc32c } = source.meter;
    onFile({ read, bytes, crc32c, header: source.header ?? '', dialect, warnings: warnings.list() });
    this.#closeFile();
    await runCallback('onDialect', lease, () => options.onDialect?.(dialect, name));
  }

  async finish(): Promise<void> {
    this.isFinished = true;
    this.#mappedNames?.warn(this.#context.warnings);
    for (const warning of this.#context.warnings.list()) Object.assign(warning, this.#setup.places.own(warning));
  }

  #closeFile(): void {
    this.#file?.source.close();
    this.#file?.owner.releaseAll();
    this.#file = this.#shifted = undefined;
  }

  close(): void {
    this.#closeFile();
    this.#setup.queue.close();
  }
}
