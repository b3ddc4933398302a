// Assembles rows from the columns of Parquet or Arrow. It wraps wasm/formats/assembler.h.
import { encodeText } from '../../base/bytes.js';
import { quoted } from '../../base/error.js';
import { problemError, rowTooLarge } from '../../base/problem.js';
import type { MadeRows } from '../../core/cells.js';
import { FAULTS, type Fault } from '../../core/faults.js';
import { FormatsModule } from '../../core/formats-module.js';
import { KINDS } from '../../core/kinds.js';
import type { Occurrences } from '../../core/reader.js';
import type { Budget } from '../../input/budget.js';
import { damaged, unsupported } from '../../input/file-errors.js';
import { oidOf } from '../../schema/types.js';
import { type Column, FORMS } from './columns.js';
import { CONVENTIONS, elementType, flatten, type Node, SHAPES, STORAGES } from './nodes.js';

const STATUSES = ['rows', 'bad row', 'damaged', 'row too large'] as const;

/** A value that PostgreSQL cannot hold. */
export interface BadValue {
  fault: Fault;
  line: number;
  column: number;
}

/** If `bad` is set, the last row holds that bad value. */
export type AssembledRows = MadeRows & { bad?: BadValue | undefined };

interface AssemblerSetup {
  /** Such as "Parquet". */
  format: string;
  maxRowBytes: number;
  budget: Budget;
}

export class Assembler<Own = unknown> {
  readonly module = new FormatsModule();
  /** Its address in the module. */
  readonly at: number;
  readonly columns: readonly Column<Own>[];
  /** In the module's order, each with the name of its column. */
  readonly nodes: { node: Node<Own>; column: string }[] = [];
  readonly #setup: AssemblerSetup;
  readonly budget: Budget;
  #refusedBytes = 0;

  constructor(columns: readonly Column<Own>[], setup: AssemblerSetup) {
    this.columns = columns;
    this.#setup = setup;
    this.budget = setup.budget;
    const count = columns.reduce((sum, { node }) => sum + flatten(node).length, 0);
    const asText = !columns[0]?.holds;
    this.at = this.module.call.assembler_create(count, columns.length, setup.maxRowBytes, asText);
    for (const column of columns) for (const node of flatten(column.node)) this.#addNode(node, column);
  }

  #addNode(node: Node<Own>, column: Column<Own>): void {
    const { call } = this.module;
    const { format } = this.#setup;
    const isTop = node === column.node;
    const label = quoted(column.node.name);
    if (node.unreadable) {
      const hint = 'Leave it out in columns, or have it written as text.';
      throw unsupported(`the ${format} column ${label} is ${node.unreadable}, which cannot be read`, hint);
    }
    const index = this.nodes.push({ node, column: column.node.name }) - 1;
    const element = isTop && !column.asJson && elementType(node);
    const oid = element ? oidOf(element.kind) : 0;
    const name = this.module.setScratch(encodeText(node.name));
    const shape = SHAPES.indexOf(node.shape);
    const form = isTop ? FORMS.indexOf(column.form) : 0;
    call.assembler_set_node(this.at, index, shape, flatten(node).length, oid, form, name);
    if (!node.leaf) return;
    const { kind, storage = 'plainly', scale = 0, name: type, convention } = node.leaf.type;
    const stored = STORAGES.indexOf(storage);
    const conventionIndex = CONVENTIONS.indexOf(convention);
    if (!call.assembler_set_value(this.at, index, KINDS.indexOf(kind), stored, scale, node.leaf.size, conventionIndex))
      throw damaged(`the ${format} file`, `the column ${label} is stored as no ${type} can be`);
  }

  #report() {
    const report = this.module.doubles(this.module.call.assembler_report(this.at), 6);
    const [line = 0, fault = 0, column = 0, count = 0, first = 0, refused = 0] = report;
    return { line, fault: FAULTS[fault] as Fault, column, count, first, refused };
  }

  /** How many rows have been read. */
  get line(): number {
    return this.#report().line;
  }

  /** The rows that lost nanoseconds. */
  get rounded(): Occurrences {
    const { count, first } = this.#report();
    return { count, line: first };
  }

  /** Takes the rows of the module call that returned `status`. `damage` completes the error "the column … has …". */
  take(status: number, damage: string): AssembledRows {
    const { format, maxRowBytes } = this.#setup;
    const { line, fault, column, refused } = this.#report();
    if (STATUSES[status] === 'damaged')
      throw damaged(
        `the ${format} file`,
        `the column ${quoted(this.columns[column]?.node.name ?? '')} has ${damage}`,
        line,
      );
    if (STATUSES[status] === 'row too large') throw problemError(rowTooLarge(maxRowBytes, line));
    const rows = this.module.rows(this.at);
    // A bad row takes time too, but is not among the rows that come out.
    if (STATUSES[status] === 'bad row') this.budget.reserve(rows.text.length + refused - this.#refusedBytes);
    this.#refusedBytes = refused;
    return { ...rows, bad: STATUSES[status] === 'bad row' ? { fault, line, column } : undefined };
  }
}
