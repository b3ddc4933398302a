// Scans lines of NDJSON for their keys or values with a temporary reader, so that the main reader keeps its position.

import { Batch } from '../../core/batch.js';
import { NdjsonReader } from '../../core/ndjson.js';
import { withOwner } from '../../core/owner.js';
import type { Budget } from '../../input/budget.js';
import type { DecodedText } from '../../input/decoded-text.js';
import type { Lookahead, Peeked } from '../../input/lookahead.js';
import { MAX_COLUMNS } from '../../schema/columns.js';
import type { Nesting } from '../../schema/nesting.js';
import { type Visit, visitAll } from '../style-resolver.js';
import { LineKeys } from './keys.js';

export interface NdjsonFile {
  /** UTF-8, from the first row on. */
  input: Lookahead;
  text: DecodedText;
  firstLine: number;
  maxRowBytes: number;
  nesting?: Nesting | undefined;
}

/**
 * The keys of the good lines in the first `length` bytes, or in more if those have none.
 * `areAll` is set if no later key can get a column.
 */
export async function firstKeys(file: NdjsonFile, length: number, areAll: boolean, budget?: Budget): Promise<string[]> {
  const peeked = await file.input.peek(length);
  const keys = await keysIn(peeked, file, budget, areAll || peeked.whole);
  const isEnough = keys.length > 0 || peeked.whole || length > file.maxRowBytes;
  return isEnough ? keys : firstKeys(file, 4 * length, areAll, budget);
}

export async function keysIn(
  { bytes, whole }: Peeked,
  file: NdjsonFile,
  budget?: Budget,
  areAll = false,
): Promise<string[]> {
  const { nesting } = file;
  const found = new Set<string>();
  let keys: LineKeys | undefined;
  await visitAll(
    (batch) => (batch ? budget?.rows(batch, 'overhead') : budget?.step()),
    (owner) => {
      const reader = new NdjsonReader(owner, file);
      const own = new LineKeys(reader, nesting);
      keys = own;
      reader.push(bytes);
      if (whole) reader.push(null);
      return () => {
        const next = reader.read();
        if (next === 'new keys') for (const { key } of own.takeNew().members) if (key !== undefined) found.add(key);
        if (next === 'done' || next === 'needs input' || found.size > MAX_COLUMNS) return 'end';
        return next instanceof Batch ? next : 'passed over';
      };
    },
  );
  if (!nesting || !keys) return [...found];
  const nulls = areAll ? nesting.settleNulls() : [];
  const ordered = keys.inOrder().flatMap(({ key, nulled }) => key ?? (nulled && nesting.keyOfNull(nulled)) ?? []);
  return [...new Set([...ordered, ...found, ...nulls])];
}

/** Gives `visit` the peeked lines, with a cell for each of `width` columns. */
export function visitLines(
  { bytes, whole }: Peeked,
  setup: Pick<NdjsonFile, 'maxRowBytes' | 'firstLine' | 'nesting'> & {
    width: number;
    cellOf(key: string): number | undefined;
  },
  visit: Visit,
): Promise<void> {
  return visitAll(visit, (owner) => {
    const reader = new NdjsonReader(owner, { maxRowBytes: setup.maxRowBytes, firstLine: setup.firstLine });
    const keys = new LineKeys(reader, setup.nesting);
    reader.setJsonHandling(new Array(setup.width).fill({}));
    reader.push(bytes);
    if (whole) reader.push(null);
    return () => {
      const next = reader.read();
      if (next === 'done' || next === 'needs input') return 'end';
      if (next === 'new keys') {
        const { first, members } = keys.takeNew();
        members.forEach(({ key }, at) => {
          if (key !== undefined) reader.place(first + at, setup.cellOf(key) ?? null);
        });
      }
      return next instanceof Batch ? next : 'passed over';
    };
  });
}

/** The value of a line's key, as the text that a cell would hold. `find` picks among the line's keys. */
export function valueInLine(
  line: Uint8Array,
  find: (key: string) => boolean,
  nesting?: Nesting,
): string | null | undefined {
  return withOwner((owner) => {
    const reader = new NdjsonReader(owner, { maxRowBytes: line.length, firstLine: 1 });
    reader.setJsonHandling([{}]);
    reader.push(line);
    reader.push(null);
    const keys = new LineKeys(reader, nesting);
    let next = reader.read();
    for (; next === 'new keys'; next = reader.read()) {
      const { first, members } = keys.takeNew();
      members.forEach(({ key }, at) => {
        if (key !== undefined && find(key)) reader.place(first + at, 0);
      });
    }
    return next instanceof Batch && !next.lacks(0, 0) ? next.cell(0, 0) : undefined;
  });
}
