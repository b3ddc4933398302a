// A stage with no table: each slot goes to the query as an array parameter, and unnest makes rows of them again.
// An element of a binary array has the same form as a field of binary COPY: a length, then the bytes.
import { viewOf } from '../../../base/bytes.js';
import { problemError } from '../../../base/problem.js';
import { Batch } from '../../../core/batch.js';
import { Owner } from '../../../core/owner.js';
import { Writer } from '../../../core/writer.js';
import type { Parameter } from '../../../drivers/driver.js';
import { binaryHeader } from '../../../formats/copy/output.js';
import { isVectorKind, noBinaryForm, oidOf } from '../../../schema/types.js';
import { valueProblem } from '../../../schema/value-faults.js';
import { serverTraits } from '../../catalog/session-settings.js';
import type { TargetColumn } from '../../catalog/table.js';
import { serverRecords } from '../../export/fetch.js';
import { storedType } from '../../plan/plan.js';
import { textArray } from '../../sql.js';
import type { LoadContext } from '../context.js';
import type { Rows } from './rows.js';
import type { Run, Slot, StagedPiece } from './staged-piece.js';

const ARRAY_HEADER_BYTES = 20;

/** A cache for each piece. For each row, it has the start of each field, and then the end of the last. */
const fieldStarts = new WeakMap<StagedPiece, Uint32Array>();

function startsOf(piece: StagedPiece): Uint32Array {
  let starts = fieldStarts.get(piece);
  if (starts) return starts;
  const view = viewOf(piece.bytes);
  const width = piece.slots.length;
  starts = new Uint32Array(piece.rows * (width + 1));
  for (let at = 0, next = 0; next < starts.length; ) {
    at += 2;
    for (let field = 0; field < width; field++) {
      starts[next++] = at;
      at += 4 + Math.max(view.getInt32(at), 0);
    }
    starts[next++] = at;
  }
  fieldStarts.set(piece, starts);
  return starts;
}

/** A cache of each slot's field number. Searching for each of 1,600 columns would take cubic time. */
const fieldsByName = new WeakMap<readonly Slot[], Map<string, number>>();

function fieldOf({ slots }: StagedPiece, { name }: Slot): number {
  if (!fieldsByName.has(slots)) fieldsByName.set(slots, new Map(slots.map((slot, field) => [slot.name, field])));
  return fieldsByName.get(slots)?.get(name) ?? -1;
}

/** Returns where the fields end in `out`, which must have three bytes to spare. A piece that lacks the slot gives NULLs. */
function copyFields({ piece, from, to }: Run, slot: Slot, out: Uint8Array, start: number): number {
  const field = fieldOf(piece, slot);
  if (field < 0) return start + out.subarray(start, start + 4 * (to - from)).fill(0xff).length;
  const { bytes } = piece;
  const starts = startsOf(piece);
  const stride = piece.slots.length + 1;
  const view = viewOf(bytes);
  const outView = viewOf(out);
  let end = start;
  for (let at = from * stride + field, last = to * stride; at < last; at += stride) {
    const source = starts[at] as number;
    const length = (starts[at + 1] as number) - source;
    // A view costs more than a short loop, and whole words are copied even past the field's end.
    if (length > 128 || source + length + 3 > bytes.length) out.set(bytes.subarray(source, source + length), end);
    else for (let i = 0; i < length; i += 4) outView.setInt32(end + i, view.getInt32(source + i, true), true);
    end += length;
  }
  return end;
}

function sizeOf({ piece, from, to }: Run, slot: Slot): number {
  const field = fieldOf(piece, slot);
  if (field < 0) return 4 * (to - from);
  const starts = startsOf(piece);
  const stride = piece.slots.length + 1;
  let size = 0;
  for (let at = from * stride + field, last = to * stride; at < last; at += stride)
    size += (starts[at + 1] as number) - (starts[at] as number);
  return size;
}

function elementOid({ column, isText }: Slot): number {
  if (!column) return oidOf('bytea');
  return isText ? oidOf('text') : column.type.known ? oidOf(column.type.kind) : column.baseOid;
}

/** A cache for each piece: by a slot's name, the fields of all the piece's rows. */
const gathered = new WeakMap<StagedPiece, Map<string, Uint8Array>>();

/** Does ahead of time what a query about all the rows of the piece will need. */
export function gatherFields(piece: StagedPiece, slots: readonly Slot[]): void {
  const run = { piece, from: 0, to: piece.rows };
  const fieldsOf = (slot: Slot) => {
    const out = new Uint8Array(sizeOf(run, slot) + 3);
    return out.subarray(0, copyFields(run, slot, out, 0));
  };
  gathered.set(piece, new Map(slots.map((slot) => [slot.name, fieldsOf(slot)])));
}

function binaryArray(runs: readonly Run[], slot: Slot): Uint8Array {
  const length = runs.reduce((sum, { from, to }) => sum + to - from, 0);
  const ready = runs.map(({ piece, from, to }) =>
    to - from === piece.rows ? gathered.get(piece)?.get(slot.name) : undefined,
  );
  const size = runs.reduce((sum, run, at) => sum + (ready[at]?.length ?? sizeOf(run, slot)), ARRAY_HEADER_BYTES);
  const array = new Uint8Array(size + 3);
  [1, 1, elementOid(slot), length, 1].forEach((word, index) => void viewOf(array).setInt32(4 * index, word));
  let end = ARRAY_HEADER_BYTES;
  for (const [at, run] of runs.entries()) {
    const fields = ready[at];
    if (fields) array.set(fields, end);
    end = fields ? end + fields.length : copyFields(run, slot, array, end);
  }
  return array.subarray(0, end);
}

/** Arrays do not nest, so a slot of arrays goes as an array of their texts. So do vectors, which not every driver can send. */
function printedArrays({ settings }: LoadContext, { piece, from, to }: Run, slot: Slot): (string | null)[] {
  const field = fieldOf(piece, slot);
  const column = slot.column as TargetColumn;
  if (field < 0) return Array(to - from).fill(null);
  if (!column.type.known) throw noBinaryForm(column.name, column.type.name, 'Load it from text or CSV.');
  const owner = new Owner();
  try {
    const names = piece.slots.map(({ name }) => name);
    const records = serverRecords(owner, 'binary', names, piece.bytes.length + binaryHeader().length);
    const writer = new Writer(owner, {
      format: 'values',
      columns: [{ source: field, type: storedType(column.type), asText: 'whole' }],
      // With its offset, an instant means the same in any zone.
      server: { ...serverTraits(settings), utc: true },
    });
    const chunks = [binaryHeader(), piece.bytes.subarray(piece.rowEnds?.[from - 1] ?? 0, piece.rowEnds?.[to - 1])];
    const texts: (string | null)[] = [];
    while (texts.length < to - from) {
      const batch = records.next();
      if (batch === 'needs input') records.push(chunks.shift() ?? null);
      else if (!(batch instanceof Batch)) throw new Error('the core cannot read rows that it wrote');
      for (let row = 0; batch instanceof Batch && row < batch.rows; ) {
        const { next, fault } = writer.write(batch, row);
        for (const [text] of writer.values().rows(next - row, 1)) texts.push(text as string | null);
        if (fault) throw problemError(valueProblem(fault, column, piece.origins.line(from + texts.length), null));
        row = next;
      }
    }
    return texts;
  } finally {
    owner.releaseAll();
  }
}

/** In a select list, unnest stores nothing, and the planner sees how long the arrays are. */
export function arraysSql(
  context: LoadContext,
  rows: Rows,
  runs: readonly Run[],
  slots: readonly Slot[],
  parameter: (value: Parameter) => string,
): string {
  const unnested = slots.map((slot) => {
    if (slot.isText || !slot.column || !(slot.column.type.array || isVectorKind(slot.column.type)))
      return `pg_catalog.unnest(${parameter(binaryArray(runs, slot))}::${slot.type}[]) AS ${slot.name}`;
    const texts = textArray(runs.flatMap((run) => printedArrays(context, run, slot)));
    return `pg_catalog.unnest(${parameter(texts)}::pg_catalog.text[])::${slot.type} AS ${slot.name}`;
  });
  const first = rows[0] ?? 0;
  const last = rows.at(-1) ?? -1;
  const numbers =
    last - first + 1 === rows.length
      ? `generate_series(${first}, ${last})`
      : `unnest(${parameter(`{${rows}}`)}::pg_catalog.int4[])`;
  return `(SELECT ${[`pg_catalog.${numbers} AS n`, ...unnested].join(', ')})`;
}
