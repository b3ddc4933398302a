// Turns batches into JavaScript arrays or objects, under the options `rowMode`, `camelCase` and `decode`.
import { CopyError, checkChoice, checkSwitches, invalidOption, messageOf, quoted } from '../../base/error.js';
import { checkOptionNames } from '../../base/option-names.js';
import { problemError } from '../../base/problem.js';
import type { Warnings } from '../../base/warnings.js';
import type { Batch } from '../../core/batch.js';
import type { CoreType } from '../../core/kinds.js';
import type { Owner } from '../../core/owner.js';
import type { PlannedColumn, ServerTraits } from '../../core/plan.js';
import { Writer } from '../../core/writer.js';
import { type Column, findRepeated } from '../../schema/columns.js';
import { closeWithNotes } from '../../schema/notes.js';
import { type ColumnType, isVectorKind, parseTypeName } from '../../schema/types.js';
import { valueProblem } from '../../schema/value-faults.js';
import { toCamelCase } from './camel-case.js';
import type { Value } from './rows.js';

export type Decoders = Record<string, (text: string) => unknown>;

export interface RowOptions {
  rowMode?: 'array' | 'object' | undefined;
  /** Gives objects, with the key `unitPrice` for the column `unit_price`. */
  camelCase?: boolean | undefined;
  /** By type name, a function of the value's text form. One for an element type serves its arrays. */
  decode?: Decoders | undefined;
}

type ValueOf<O> = O extends { decode?: infer D }
  ? Value | (NonNullable<D> extends Record<string, (text: string) => infer V> ? Nested<V> : never)
  : Value;
type Nested<V> = V | (Nested<V> | null)[];

/** The rows that these options give. */
export type RowOf<O, V = ValueOf<O>> = O extends { rowMode: 'array' }
  ? V[]
  : O extends ObjectOptions
    ? Record<string, V>
    : ('rowMode' | 'camelCase') & keyof O extends never
      ? V[]
      : V[] | Record<string, V>;

type ObjectOptions = { rowMode: 'object' } | { camelCase: true; rowMode?: undefined };

/**
 * What the options must say for the rows to be of the caller's type: `exportRows<User>` does not compile unless it asks
 * for objects. With no type given nothing fits, and the overload that infers the rows from the options is taken.
 */
export type OptionsGiving<T> = [T] extends [never]
  ? never
  : unknown extends T
    ? unknown
    : [T] extends [readonly unknown[]]
      ? { rowMode: 'array' } | { rowMode?: undefined; camelCase?: false | undefined }
      : ObjectOptions;

export const givesObjects = ({ rowMode, camelCase }: RowOptions): boolean =>
  rowMode ? rowMode === 'object' : !!camelCase;

/** What a column's cells hold, if that is not the column's own type in the batch's format. */
export interface Arrival {
  type: CoreType;
  holdsText: boolean;
}

export interface RowSetup extends RowOptions {
  columns: readonly (Column & {
    arrival?: Arrival | undefined;
    aliases?: readonly string[] | undefined;
    /** Where it is not simply the cell at its own place. */
    from?: Pick<PlannedColumn, 'source' | 'spelling'> | undefined;
  })[];
  binary: boolean;
  server?: ServerTraits | undefined;
}

export function checkRowOptions(options: RowOptions): void {
  const { rowMode, decode } = options;
  checkOptionNames(options, ['rowMode', 'decode', 'camelCase']);
  checkSwitches(options, ['camelCase']);
  checkChoice('rowMode', rowMode, ['array', 'object']);
  for (const [name, decoder] of Object.entries(decode ?? {})) {
    if (typeof decoder !== 'function') throw invalidOption(`decode[${quoted(name)}] must be a function`);
  }
}

interface Decoder {
  decode(text: string): unknown;
  scope: 'whole' | 'elements';
}

const bareName = (name: string) =>
  name
    .replace(/\(.*\)|\[\]|"/g, '')
    .trim()
    .toLowerCase();

/** A name with no modifier matches any, and any spelling of a built-in type matches the others. */
function findDecoder(type: ColumnType, aliases: readonly string[], decoders: Decoders): Decoder | undefined {
  const candidates = Object.entries(decoders).map(([name, decode]) => ({ named: parseTypeName(name), decode }));
  const byName = ({ name }: ColumnType) => [type.name, ...aliases].some((own) => bareName(own) === bareName(name));
  const rank = (named: ColumnType) => {
    if (named.array && !type.array) return 0;
    const whole = !!named.array === !!type.array ? 4 : 0;
    // A type of somebody else's may be called vector too.
    if (!named.known || (isVectorKind(named) && named.kind !== type.kind)) return byName(named) ? whole + 3 : 0;
    if (!type.known || named.kind !== type.kind) return 0;
    return named.name.includes('(') ? (named.modifier === type.modifier ? whole + 2 : 0) : whole + 1;
  };
  const best = candidates.filter(({ named }) => rank(named)).sort((a, b) => rank(b.named) - rank(a.named))[0];
  return best && { decode: best.decode, scope: type.array && !best.named.array ? 'elements' : 'whole' };
}

function applyDecoder(value: unknown, decode: Decoder['decode']): unknown {
  if (Array.isArray(value)) return value.map((element) => applyDecoder(element, decode));
  return value === null ? null : decode(value as string);
}

function keysOf(columns: readonly Column[], camelCase: boolean): string[] {
  const keys = columns.map(({ name }) => (camelCase ? toCamelCase(name) : name));
  const repeated = findRepeated(keys);
  if (repeated === undefined) return keys;
  const [one = '', other = ''] = columns.filter((_, at) => keys[at] === repeated).map(({ name }) => name);
  const clash =
    one === other
      ? `two columns are named ${quoted(one)}`
      : `the columns ${quoted(one)} and ${quoted(other)} both become ${quoted(repeated)}`;
  throw new CopyError(`${clash}, and an object can hold only one`, {
    code: '42701',
    column: other,
    hint: "Rename one, or use rowMode: 'array'.",
  });
}

/** Turns batches into JavaScript rows. */
export class RowMaker {
  readonly #setup: RowSetup;
  readonly #writer: Writer;
  readonly #decoders: (Decoder | undefined)[];
  /** Every value is its cell's text. */
  readonly #plain: boolean;
  readonly #keys: readonly string[] = [];
  readonly #template: Record<string, unknown> | undefined;

  constructor(owner: Owner, setup: RowSetup) {
    const { columns, decode = {}, server } = setup;
    this.#setup = setup;
    this.#decoders = columns.map(({ type, aliases = [] }) => findDecoder(type, aliases, decode));
    const planned = columns.map(({ type, arrival, from }, source): PlannedColumn => {
      const asText = this.#decoders[source]?.scope;
      // Text that a server printed is its text form already, under settings that the core lacks.
      if (arrival?.holdsText && asText) {
        const array = asText === 'elements' ? arrival.type.array : undefined;
        return { source, ...arrival, type: { kind: 'text', modifier: -1, array } };
      }
      return { source, type, ...arrival, ...from, asText };
    });
    this.#writer = new Writer(owner, { format: 'values', columns: planned, server });
    this.#plain = planned.every(
      ({ type, source, spelling }, at) => type.kind === 'text' && !type.array && source === at && !spelling,
    );
    if (!givesObjects(setup)) return;
    this.#keys = keysOf(columns, !!setup.camelCase);
    // Copies of it share one shape, and have even __proto__ as a plain key.
    this.#template = Object.fromEntries(this.#keys.map((key) => [key, null]));
  }

  /** The rows before a bad one come first, and then it throws. */
  *rows(batch: Batch): Generator<unknown[]> {
    const { columns, binary } = this.#setup;
    // A row of no columns is read as one empty cell.
    if (this.#plain && batch.width === columns.length && batch.isAscii()) {
      yield this.#finish(batch.strings(), batch, 0);
      return;
    }
    for (let from = 0; from < batch.rows; ) {
      const { next, fault, column } = this.#writer.write(batch, from);
      const rows = this.#writer.values().rows(next - from, columns.length);
      if (rows.length) yield this.#finish(rows, batch, from);
      if (fault) {
        const { source = column, spelling } = columns[column]?.from ?? {};
        const value = binary ? null : batch.cell(next, source as number);
        throw problemError(valueProblem(fault, columns[column] as Column, batch.line(next), value, spelling));
      }
      from = next;
    }
  }

  close(warnings: Warnings): void {
    closeWithNotes(this.#writer, warnings);
  }

  #finish(rows: unknown[][], batch: Batch, from: number): unknown[] {
    this.#decode(rows, batch, from);
    return this.#template ? this.#asObjects(rows) : rows;
  }

  #decode(rows: unknown[][], batch: Batch, from: number): void {
    this.#decoders.forEach((decoder, column) => {
      if (!decoder) return;
      rows.forEach((row, index) => {
        const value = row[column];
        try {
          row[column] = applyDecoder(value, decoder.decode);
        } catch (cause) {
          throw problemError({
            code: 'CALLBACK_FAILED',
            reason: `decode failed: ${messageOf(cause)}`,
            line: batch.line(from + index),
            column: this.#setup.columns[column]?.name,
            value: String(value),
            cause,
          });
        }
      });
    });
  }

  #asObjects(rows: unknown[][]): unknown[] {
    const names = this.#keys;
    return rows.map((row) => {
      const object = { ...this.#template };
      for (let i = 0; i < names.length; i++) object[names[i] as string] = row[i];
      return object;
    });
  }
}
