// Writes Parquet a row group at a time, on hyparquet-writer, packed with Snappy.
import type { SchemaElement } from 'hyparquet-writer';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { ParquetWriter } from 'hyparquet-writer/src/parquet-writer.js';
import { decodeText } from '../../base/bytes.js';
import { CopyError, quoted } from '../../base/error.js';
import { problemError } from '../../base/problem.js';
import { type Column, findRepeated } from '../../schema/columns.js';
import { isVectorKind } from '../../schema/types.js';
import { Rewriter } from '../rewriter.js';
import { type WrittenType, writtenType } from './written-types.js';

/** A row group is held as JavaScript values, so it is kept to this much text. */
const GROUP_BYTES = 8 * 2 ** 20;

type Cell = string | null | Cell[];

/** A vector is a list, so an array of them is left as text. */
const isList = ({ type }: Column) => isVectorKind(type) !== !!type.array;

/** Each group is a list of cells for each column. An array's text is split by way of JSON. */
async function* groupsOf(columns: readonly Column[], text: AsyncIterable<Uint8Array>) {
  const asStrings = columns.map(({ type }, index) => ({
    label: `"c${index}":`,
    type: { kind: 'text' as const, array: isVectorKind(type) ? undefined : type.array },
  }));
  const keys = columns.map((_, index) => `c${index}`);
  let [cells, bytes] = [columns.map((): Cell[] => []), 0];
  for await (const chunk of new Rewriter('ndjson', asStrings).rewrite(text)) {
    if (bytes >= GROUP_BYTES) {
      yield { cells, last: false };
      [cells, bytes] = [columns.map(() => []), 0];
    }
    bytes += chunk.length;
    for (const line of decodeText(chunk.subarray(0, -1)).split('\n')) {
      const row = JSON.parse(line);
      for (let index = 0; index < keys.length; index++) cells[index]?.push(row[keys[index] as string]);
    }
  }
  yield { cells, last: true };
}

function typeOf(column: Column, cells: Cell[], areAll: boolean): WrittenType {
  const { type } = column;
  const values = () => (cells as unknown[]).flat(8).filter((cell) => typeof cell === 'string');
  return writtenType(type.array && !isList(column) ? { ...type, kind: 'text' } : type, values, areAll);
}

function elementsOf(column: Column, { element }: WrittenType): SchemaElement[] {
  const { name } = column;
  if (!isList(column)) return [{ ...element, name, repetition_type: 'OPTIONAL' }];
  return [
    { name, repetition_type: 'OPTIONAL', num_children: 1, converted_type: 'LIST', logical_type: { type: 'LIST' } },
    { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
    { ...element, name: 'element', repetition_type: 'OPTIONAL' },
  ];
}

function convertColumn(column: Column, type: WrittenType, cells: Cell[], rowsBefore: number): unknown[] {
  const list = isList(column);
  return cells.map((cell, row) => {
    const convert = (one: Cell) => {
      const value = typeof one === 'string' ? type.convert(one) : one && undefined;
      if (value !== undefined) return value;
      const { precision, scale } = type.element;
      const home = precision ? `Parquet's decimal(${precision},${scale})` : 'the type that the column has in Parquet';
      const reason = Array.isArray(one)
        ? 'the array has several dimensions, and a list in Parquet has one'
        : `${quoted(one as string)} does not fit ${home}`;
      const hint = `Cast the column to text${precision ? ', or to a numeric with a precision and scale' : ' or jsonb'}.`;
      throw problemError({ code: '22003', reason, hint, line: rowsBefore + row + 1, column: column.name });
    };
    if (!list || cell === null) return convert(cell);
    return (typeof cell === 'string' ? cell.slice(1, -1).split(',') : cell).map(convert);
  });
}

function checkNames(columns: readonly Column[]): void {
  const column = findRepeated(columns.map(({ name }) => name));
  if (column !== undefined) {
    const hint = 'Give each column a name of its own.';
    throw new CopyError(`two columns are named ${quoted(column)}, as none in Parquet may be`, {
      code: '42701',
      column,
      hint,
    });
  }
  if (columns.length === 0) throw new CopyError('a Parquet file needs at least one column', { code: '42P16' });
}

export async function* writeParquet(
  columns: readonly Column[],
  text: AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array, void> {
  checkNames(columns);
  const output = new ByteWriter();
  let file: { writer: ParquetWriter; types: WrittenType[] } | undefined;
  let rows = 0;
  for await (const { cells, last } of groupsOf(columns, text)) {
    if (!file) {
      const types = columns.map((column, index) => typeOf(column, cells[index] as Cell[], last));
      const elements = columns.flatMap((column, index) => elementsOf(column, types[index] as WrittenType));
      const schema = [{ name: 'root', num_children: columns.length }, ...elements];
      file = { writer: new ParquetWriter({ writer: output, schema }), types };
    }
    const { writer, types } = file;
    const columnData = columns.map((column, index) => ({
      name: column.name,
      data: convertColumn(column, types[index] as WrittenType, cells[index] as Cell[], rows),
    }));
    const count = cells[0]?.length ?? 0;
    rows += count;
    writer.write({ columnData, rowGroupSize: count });
    if (last) writer.finish();
    yield output.getBytes().slice();
    output.index = 0;
  }
}
