// A piece as a stage holds it: with a named slot for each field, and a mask of the keys that each row has.

import type { Batch } from '../../../core/batch.js';
import { isVectorKind } from '../../../schema/types.js';
import type { TargetColumn } from '../../catalog/table.js';
import { isSentAsText } from '../../plan/plan.js';
import { type FilledColumn, isStagedAsText } from '../layout.js';
import { ormOf } from '../orm.js';
import type { Piece } from '../piece.js';
import type { Rejects } from '../rejects.js';
import type { Target } from './target.js';

export interface Slot {
  name: string;
  /** As SQL spells it. */
  type: string;
  /** Missing for the number and the mask. */
  column?: TargetColumn;
  isText?: boolean;
}

/** The import that a row belongs to. In a sync, a held row may be written during a later import. */
export interface Source {
  rejects: Rejects;
  /** The ids of the transactions and savepoints in which its rows were written. */
  ownIds: Set<string>;
  /** It rises from one source of a table to the next. */
  place: number;
}

export interface StagedPiece extends Piece {
  source: Source;
  /** One for each field of its rows. */
  slots: Slot[];
  /** The columns of its layout whose key some of its rows lack. */
  lacking: TargetColumn[];
  /** By a column's name: whether some or all of its rows have an ORM's default, which only an insert stores. */
  defaulted: ReadonlyMap<string, 'some' | 'all'>;
  /** Its rows were held, so `validate` has seen them. */
  isValidated?: boolean;
}

/** Consecutive rows of one piece. */
export interface Run {
  piece: StagedPiece;
  from: number;
  to: number;
}

const NUMBER_SLOT: Slot = { name: 'n', type: 'pg_catalog.int4' };
export const MASK_SLOT: Slot = { name: 'mask', type: 'pg_catalog.bytea' };

// After a row's count of fields comes the number's length and value, and then the mask's.
export const NUMBER_AT = 6;
export const MASK_AT = 14;
export const LACKS = '0'.charCodeAt(0);
export const DEFAULTED = '2'.charCodeAt(0);

export const rowStart = ({ rowEnds }: Piece, index: number): number => rowEnds?.[index - 1] ?? 0;

function markDefaults(target: Target, piece: Piece): StagedPiece['defaulted'] {
  const defaultedAt = ormOf(target.context.options)?.defaultedAt;
  const counts = new Map<string, number>();
  for (let row = 0; defaultedAt && row < piece.rows; row++)
    for (const name of defaultedAt(piece.origins.line(row))) {
      piece.bytes[rowStart(piece, row) + MASK_AT + target.placeOf(target.column(name).name)] = DEFAULTED;
      counts.set(name, (counts.get(name) ?? 0) + 1);
    }
  return new Map([...counts].map(([name, count]) => [name, count === piece.rows ? 'all' : 'some']));
}

/** Names a piece's fields, and completes its masks. `batch` has its cells, if it has masks. */
export function stagedPiece(target: Target, source: Source, piece: Piece, batch?: Batch): StagedPiece {
  const { layout, wire, bytes } = piece;
  const slotOf = (filled: FilledColumn): Slot => {
    const { column } = filled;
    const { type, name, baseTypeSql } = column;
    if (isStagedAsText(filled, layout, wire))
      return { name: `t${target.placeOf(name)}`, type: 'pg_catalog.text', column, isText: true };
    const isBuiltIn = type.known && !type.array && !isVectorKind(type);
    return { name: `b${target.placeOf(name)}`, type: isBuiltIn ? `pg_catalog."${type.kind}"` : baseTypeSql, column };
  };
  const lacking = layout.columns.filter(({ column, source: cell }) => {
    const rows = batch && typeof cell === 'number' ? batch.rowsLacking(cell) : [];
    for (const row of rows) bytes[rowStart(piece, row) + MASK_AT + target.placeOf(column.name)] = LACKS;
    return rows.length > 0;
  });
  const slots = [NUMBER_SLOT, ...(batch ? [MASK_SLOT] : []), ...layout.columns.map(slotOf)];
  return {
    ...piece,
    source,
    slots,
    lacking: lacking.map(({ column }) => column),
    defaulted: markDefaults(target, piece),
  };
}

/** Whether each field is in its column's binary form, and no row lacks one. Only as text is a `name` cut to size. */
export const fitsCopy = ({ slots, lacking }: StagedPiece): boolean =>
  lacking.length === 0 &&
  slots.every(
    ({ column, isText }) =>
      !column || !isText || column.category === 'E' || (isSentAsText(column.type) && column.type.kind !== 'name'),
  );
