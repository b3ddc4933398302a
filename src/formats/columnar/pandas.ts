// Reads the description of a DataFrame that pandas leaves in the metadata of a Parquet or Arrow file.
import type { HeadingTarget } from '../../schema/matcher.js';
import { isRecord, parsedMetadata } from './metadata.js';

/** An index that counts in even steps, of which no column is stored. */
export interface RangeIndex {
  name: string;
  start: number;
  stop: number;
  step: number;
}

export interface PandasFrame {
  /** The columns that hold an index with no name. */
  unnamed: string[];
  /** A range index that counts as data, because it has a name or may be the table's ids. */
  range: RangeIndex | undefined;
  /** By column: its type in pandas and in NumPy, such as `object period[M]`. */
  types: Map<unknown, string>;
}

/** What pandas calls an index with no name when it stores its values. */
const NO_NAME = '__index_level_0__';

/** Whether an unnamed range index may hold the table's ids. The default range, from 0 in steps of 1, never does. */
function mayBeIds(index: unknown, names: readonly string[], target: HeadingTarget | undefined): boolean {
  if (!isRecord(index) || index.name !== null || (index.start === 0 && index.step === 1)) return false;
  return !!target && !target.listed && (target.namesColumn(NO_NAME) || target.lacksId(names));
}

const isNamedRange = (index: unknown): index is RangeIndex =>
  isRecord(index) && typeof index.name === 'string' && index.kind === 'range';

/** `names` are the file's columns. */
export function pandasFrame(
  metadata: string | undefined,
  names: readonly string[],
  target: HeadingTarget | undefined,
): PandasFrame {
  const { index_columns, columns, creator } = parsedMetadata(metadata);
  const indexes = [index_columns].flat();
  const described = [columns].flat().filter(isRecord);
  const madeUp = isRecord(creator) && creator.library === 'fastparquet' ? /^index$/ : /^__index_level_\d+__$/;
  return {
    unnamed: names.filter((name) => madeUp.test(name) && indexes.includes(name)),
    range: indexes
      .map((index) => (mayBeIds(index, names, target) ? { ...(index as object), name: NO_NAME } : index))
      .filter(isNamedRange)
      .find(({ name }) => !names.includes(name)),
    types: new Map(described.map((one) => [one.field_name ?? one.name, `${one.pandas_type} ${one.numpy_type}`])),
  };
}
