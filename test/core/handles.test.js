import { expect, test } from 'vitest';
import { core } from '../../src/core/instance.ts';
import { FREE_TEXT } from '../../src/core/kinds.ts';
import { Owner, withOwner } from '../../src/core/owner.ts';
import { Reader } from '../../src/core/reader.ts';
import { Writer } from '../../src/core/writer.ts';
import { coreStats } from '../../src/index.ts';

const SETUP = { format: 'text', delimiter: '\t', null: '\\N', maxRowBytes: 100 };
const STALE = expect.objectContaining({ code: 'STALE_HANDLE' });

test('a handle lives until its last release, and is stale from then on', () => {
  withOwner((owner) => {
    const reader = new Reader(owner, SETUP);
    for (let i = 0; i < 1000; i++) owner.retain(reader.handle);
    for (let i = 0; i < 1000; i++) owner.release(reader.handle);
    expect(reader.next()).toBe('needs input');
    reader.close();
    // The new reader takes the same entry, with the next generation.
    const successor = new Reader(owner, SETUP);
    expect(BigInt.asUintN(32, successor.handle)).toBe(BigInt.asUintN(32, reader.handle));
    for (const use of [
      () => reader.next(),
      () => reader.push(null),
      () => reader.close(),
      () => owner.retain(reader.handle),
    ])
      expect(use).toThrow(STALE);
    expect(successor.next()).toBe('needs input');
  });
});

test('releasing an owner drops all that it holds, and nothing that another does', () => {
  const [first, second] = [new Owner(), new Owner()];
  const [shared, own] = [new Reader(first, SETUP), new Reader(first, SETUP)];
  first.retain(own.handle);
  second.retain(shared.handle);
  expect(() => second.release(own.handle)).toThrow(STALE);
  first.releaseAll();
  expect(coreStats().handles).toBe(2);
  expect(shared.next()).toBe('needs input');
  expect(() => own.next()).toThrow(STALE);
  expect(() => first.releaseAll()).toThrow(STALE);
  expect(() => new Reader(first, SETUP)).toThrow(STALE);
  second.releaseAll();
});

test('a writer keeps its plan alive, and takes it along', () => {
  withOwner((owner) => {
    const writer = new Writer(owner, { ...SETUP, columns: [{ source: 0, type: FREE_TEXT }] });
    expect(coreStats().handles).toBe(3);
    writer.close();
    expect(coreStats().handles).toBe(1);
  });
});

test('a handle of another kind, or a made-up one, is refused', () => {
  withOwner((owner) => {
    for (const handle of [owner.handle, 0n, -1n, 1n << 40n]) expect(core().call.reader_next(handle, 1, false)).toBe(-1);
  });
});
