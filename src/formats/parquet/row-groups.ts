// Reads the wanted columns of a Parquet file as rows, through wasm/formats/parquet.h. It holds one page and one
// dictionary for each column, and never a whole row group.
import type { RowGroup } from 'hyparquet';
import type { Ranges } from '../../input/source.js';
import type { AssembledRows, Assembler } from '../columnar/assembler.js';
import { damagedParquet } from './footer.js';
import { ColumnPages, PageStore } from './pages.js';
import { queueRange } from './range-index.js';
import type { Levels, ParquetNode } from './schema.js';

interface PlacedLeaf {
  node: ParquetNode;
  address: number;
  column: string;
}

export class RowGroups {
  readonly #assembler: Assembler<Levels>;
  readonly #file: Ranges;
  readonly #groups: Iterator<RowGroup, undefined>;
  readonly #leaves: PlacedLeaf[];
  #pages: ColumnPages[] = [];
  /** The open row group's first row, and the row after its last, counted from the start of the file. */
  #groupStart = 0;
  #groupEnd = 0;

  constructor(assembler: Assembler<Levels>, file: Ranges, groups: readonly RowGroup[]) {
    this.#assembler = assembler;
    this.#file = file;
    this.#groups = groups.values();
    const { module, at, nodes } = assembler;
    this.#leaves = nodes.flatMap(({ node, column }, index) => {
      const address = module.call.parquet_set_levels(
        at,
        index,
        node.own.defined,
        node.own.repetition,
        node.leaf?.size ?? 0,
      );
      return node.leaf ? { node, address, column } : [];
    });
  }

  /** False at the end of the file. */
  #openGroup(): boolean {
    const { module, at } = this.#assembler;
    if (!module.call.parquet_end_group(at) || this.#pages.some(({ finished }) => !finished))
      throw damagedParquet('a row group has more values than its rows take', this.#groupEnd);
    const group = this.#groups.next().value;
    this.#groupStart = this.#groupEnd;
    this.#groupEnd += Number(group?.num_rows ?? 0);
    const store = new PageStore(module, this.#file, this.#leaves.length, this.#assembler.budget);
    const rows = this.#groupEnd - this.#groupStart;
    this.#pages = [];
    for (const { node, address, column } of rows > 0 ? this.#leaves : []) {
      if (node.own.range) queueRange(module, address, node.own.range, this.#groupStart, rows);
      else this.#pages.push(new ColumnPages(store, node, address, column, group?.columns[node.own.chunk ?? -1]));
    }
    return !!group;
  }

  /** `null` at the end. */
  async next(): Promise<AssembledRows | null> {
    const { module, at, line: before } = this.#assembler;
    while (before === this.#groupEnd) if (!this.#openGroup()) return null;
    const done = before - this.#groupStart;
    let ready = this.#groupEnd - before;
    for (const pages of this.#pages) {
      if (pages.wholeRows <= done) await pages.queueAfter(done);
      ready = Math.min(ready, pages.wholeRows - done);
    }
    const status = module.call.parquet_rows(at, Math.min(ready, 2 ** 15));
    return this.#assembler.take(status, 'a broken page');
  }
}
