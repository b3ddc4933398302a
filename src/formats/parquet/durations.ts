// Parquet has no type for a duration. Arrow, and so pandas and Polars, store a bare count, and keep its unit in a
// schema of their own in the footer. That is a FlatBuffer, of which only the way to the units is read here.
import type { FileMetaData } from 'hyparquet';
import { viewOf } from '../../base/bytes.js';
import { damagedParquet } from './footer.js';

const UNITS = ['SECONDS', 'MILLIS', 'MICROS', 'NANOS'] as const;

export type DurationUnit = (typeof UNITS)[number];

/** Where each member stands in its table, by Arrow's Message.fbs and Schema.fbs. */
const SLOTS = { header: 2, fields: 1, typeTag: 2, type: 3, children: 5, unit: 0 };
const DURATION_TAG = 18;

function readUnits(view: DataView, maxFields: number): (DurationUnit | undefined)[] {
  const follow = (at: number) => at + view.getUint32(at, true);
  /** 0 for a member that has its default. */
  function member(table: number, slot: number): number {
    const slots = table - view.getInt32(table, true);
    const offset = 4 + 2 * slot < view.getUint16(slots, true) ? view.getUint16(slots + 4 + 2 * slot, true) : 0;
    return offset && table + offset;
  }

  let fields = 0;
  function unitsIn(list: number): (DurationUnit | undefined)[] {
    const length = list && view.getUint32(follow(list), true);
    // Fields can share their children, so a few bytes could stand for any number.
    fields += length;
    if (fields > maxFields) return [];
    return Array.from({ length }, (_, index) => follow(follow(list) + 4 + 4 * index)).flatMap((field) => {
      const [inner, tag] = [unitsIn(member(field, SLOTS.children)), member(field, SLOTS.typeTag)];
      if (inner.length > 0) return inner;
      if (!tag || view.getUint8(tag) !== DURATION_TAG) return [undefined];
      const unit = member(follow(member(field, SLOTS.type)), SLOTS.unit);
      return [unit ? UNITS[view.getUint16(unit, true)] : 'MILLIS'];
    });
  }

  // The message comes after its length, and since Arrow 0.15 after a marker too.
  const message = follow(view.getInt32(0, true) === -1 ? 8 : 4);
  return unitsIn(member(follow(member(message, SLOTS.header)), SLOTS.fields));
}

/** By a column's place in a row group. */
export function durationUnits({ key_value_metadata, schema }: FileMetaData): (DurationUnit | undefined)[] {
  const encoded = key_value_metadata?.find(({ key }) => key === 'ARROW:schema')?.value;
  if (!encoded) return [];
  try {
    const units = readUnits(viewOf(Uint8Array.from(atob(encoded), (byte) => byte.charCodeAt(0))), schema.length);
    // A program that changed the columns may have kept the old schema, which Arrow then ignores too.
    return units.length === schema.filter((element) => !element.num_children).length ? units : [];
  } catch (cause) {
    throw damagedParquet('its Arrow schema cannot be read', undefined, cause);
  }
}
