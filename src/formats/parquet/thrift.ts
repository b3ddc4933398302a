// Validates and measures a Thrift struct, such as Parquet's footer or a page header, before hyparquet parses it.
// hyparquet trusts each count and follows any depth. This walk allocates nothing, so a false count is harmless here.

const MAX_DEPTH = 32;
const STOP = 0;
const TRUE = 1;
const FALSE = 2;
const BYTE = 3;
const I16 = 4;
const I32 = 5;
const I64 = 6;
const DOUBLE = 7;
const BINARY = 8;
const LIST = 9;
const STRUCT = 12;

/** The length of the struct that the bytes start with. It is 'short' if it goes on past them. */
export function measureStruct(bytes: Uint8Array): number | 'short' | 'malformed' {
  let at = 0;
  const byte = () => bytes[at++] ?? STOP;
  function varint(): number {
    let value = 0;
    for (let shift = 0, more = true; more; shift += 7) {
      const next = byte();
      value += (next & 127) * 2 ** Math.min(shift, 70);
      more = next > 127;
    }
    return value;
  }

  function pass(type: number, depth: number): boolean {
    if (type === BYTE || type === DOUBLE) at += type === BYTE ? 1 : 8;
    else if (type === I16 || type === I32 || type === I64) varint();
    else if (type === BINARY) at = varint() + at;
    else if (type === LIST || type === STRUCT) return depth < MAX_DEPTH && (type === LIST ? list : struct)(depth + 1);
    else return type === TRUE || type === FALSE;
    return true;
  }

  function list(depth: number): boolean {
    const header = byte();
    // In a list, a boolean takes a byte.
    const type = Math.max(header & 15, BYTE);
    for (let left = header >> 4 === 15 ? varint() : header >> 4; left > 0 && at <= bytes.length; left--)
      if (!pass(type, depth)) return false;
    return true;
  }

  function struct(depth: number): boolean {
    for (let header = byte(); (header & 15) !== STOP; header = byte()) {
      if (header >> 4 === 0) varint();
      if (!pass(header & 15, depth)) return false;
    }
    return true;
  }

  const wellFormed = struct(0);
  return at > bytes.length ? 'short' : wellFormed ? at : 'malformed';
}
