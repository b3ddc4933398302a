// Reads the rows of some of a Parquet file's columns, as wasm/formats/parquet.h describes. Memory follows
// one page and one dictionary for each column, and not the row group.
import type { RowGroup } from 'hyparquet';
import { encodeText } from '../../base/bytes.js';
import { quoted } from '../../base/error.js';
import { problemError, rowTooLarge } from '../../base/problem.js';
import type { MadeRows } from '../../core/cells.js';
import { FAULTS, type Fault } from '../../core/faults.js';
import { FormatsModule } from '../../core/formats-module.js';
import { KINDS } from '../../core/kinds.js';
import type { Remark } from '../../core/reader.js';
import type { ExpansionCheck } from '../../input/gzip.js';
import { limitExpansion, MAX_ROWS_RATIO } from '../../input/refusals.js';
import type { Ranges } from '../../input/source.js';
import { oidOf } from '../../schema/types.js';
import { damagedParquet } from './footer.js';
import { ColumnPages, PageStore } from './pages.js';
import { elementType, flatten, type Node, refuseVariants, SHAPES, STORAGES } from './schema.js';

const STATUSES = ['rows', 'bad row', 'damaged', 'row too large'] as const;

/** A value that PostgreSQL cannot hold. */
export interface BadValue {
  fault: Fault;
  line: number;
  column: number;
}

/** With `bad`, the last of them has NULL for that value. */
export type AssembledRows = MadeRows & { bad?: BadValue | undefined };

export interface WantedColumn {
  node: Node;
  /** A list of plain values then becomes JSON, and not an array. */
  asJson: boolean;
}

interface AssemblerSetup {
  /** The cells get their binary forms, and not text. */
  binary: boolean;
  maxRowBytes: number;
  check: ExpansionCheck | undefined;
}

interface PlacedLeaf {
  node: Node;
  address: number;
  column: string;
}

export class Assembler {
  readonly #module = new FormatsModule();
  readonly #file: Ranges;
  readonly #groups: Iterator<RowGroup, undefined>;
  readonly #columns: readonly WantedColumn[];
  readonly #setup: AssemblerSetup;
  readonly #at: number;
  readonly #leaves: PlacedLeaf[] = [];
  #pages: ColumnPages[] = [];
  /** The count of rows before the open group, and with it. */
  #groupStart = 0;
  #groupEnd = 0;
  #madeBytes = 0;

  constructor(file: Ranges, groups: readonly RowGroup[], columns: readonly WantedColumn[], setup: AssemblerSetup) {
    this.#file = file;
    this.#groups = groups.values();
    this.#columns = columns;
    this.#setup = setup;
    for (const { node } of columns) refuseVariants(node);
    const nodes = columns.flatMap((column) => flatten(column.node).map((node) => [node, column] as const));
    this.#at = this.#module.call.assembler_create(nodes.length, columns.length, setup.maxRowBytes, !setup.binary);
    for (const [index, [node, column]] of nodes.entries()) this.#setNode(index, node, column);
  }

  #setNode(index: number, node: Node, { node: column, asJson }: WantedColumn): void {
    const { call } = this.#module;
    const { shape, defined, repetition, leaf } = node;
    const element = node === column && !asJson && elementType(node);
    const [oid, name] = [element ? oidOf(element.kind) : 0, this.#module.setScratch(encodeText(node.name))];
    const [shapeIndex, count] = [SHAPES.indexOf(shape), flatten(node).length];
    call.assembler_set_node(this.#at, index, shapeIndex, count, defined, repetition, oid, name);
    if (!leaf) return;
    const { kind, storage = 'plainly', scale = 0 } = leaf.type;
    const [kindIndex, storageIndex] = [KINDS.indexOf(kind), STORAGES.indexOf(storage)];
    const address = call.assembler_set_value(this.#at, index, kindIndex, storageIndex, scale, leaf.size);
    if (!address) throw damagedParquet(`the column ${quoted(column.name)} is stored as no ${leaf.type.name} can be`);
    this.#leaves.push({ node, address, column: column.name });
  }

  #report() {
    const { call } = this.#module;
    const [line = 0, fault = 0, column = 0, count = 0, first = 0] = this.#module.doubles(
      call.assembler_report(this.#at),
      5,
    );
    return { line, fault: FAULTS[fault] as Fault, column, count, first };
  }

  /** The rows that lost nanoseconds. */
  get rounded(): Remark {
    const { count, first } = this.#report();
    return { count, line: first };
  }

  /** False at the end of the file. */
  #openGroup(): boolean {
    if (!this.#module.call.assembler_end_group(this.#at) || this.#pages.some(({ finished }) => !finished))
      throw damagedParquet('a row group has more values than its rows take', this.#groupEnd);
    const group = this.#groups.next().value;
    this.#groupStart = this.#groupEnd;
    this.#groupEnd += Number(group?.num_rows ?? 0);
    const store = new PageStore(this.#module, this.#file, this.#leaves.length);
    const open = ({ node, address, column }: PlacedLeaf) =>
      new ColumnPages(store, node, address, column, group?.columns[node.leaf?.chunk ?? -1]);
    this.#pages = this.#groupEnd > this.#groupStart ? this.#leaves.map(open) : [];
    return !!group;
  }

  /** `null` at the end. */
  async next(): Promise<AssembledRows | null> {
    const { line: before } = this.#report();
    while (before === this.#groupEnd) if (!this.#openGroup()) return null;
    const done = before - this.#groupStart;
    let ready = this.#groupEnd - before;
    for (const pages of this.#pages) {
      if (pages.wholeRows <= done) await pages.queueAfter(done);
      ready = Math.min(ready, pages.wholeRows - done);
    }

    const status = STATUSES[this.#module.call.assemble_rows(this.#at, Math.min(ready, 2 ** 15))];
    const { line, fault, column } = this.#report();
    if (status === 'damaged')
      throw damagedParquet(`the column ${quoted(this.#columns[column]?.node.name ?? '')} has a broken page`, line);
    if (status === 'row too large') throw problemError(rowTooLarge(this.#setup.maxRowBytes, line));
    const rows = this.#module.rows(this.#at);
    this.#madeBytes += rows.text.length;
    limitExpansion(this.#file.size, this.#madeBytes, MAX_ROWS_RATIO);
    this.#setup.check?.(this.#file.size, this.#madeBytes);
    return { ...rows, bad: status === 'bad row' ? { fault, line, column } : undefined };
  }
}
