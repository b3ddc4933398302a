import { readFileSync } from 'node:fs';
import { Core, core, useCore } from '../../src/core/instance.ts';

export async function bytesOf(chunks) {
  const parts = [];
  for await (const chunk of chunks) parts.push(chunk);
  return Buffer.concat(parts);
}

export const textOf = async (chunks) => (await bytesOf(chunks)).toString();

export const file = (content, encoding) => new Blob([Buffer.from(content, encoding)]);

/** Reuses one buffer, as some real sources do. */
export async function* inChunks(content, size) {
  const bytes = Buffer.from(content);
  const reused = Buffer.alloc(size);
  for (let at = 0; at < bytes.length; at += size) yield reused.subarray(0, bytes.copy(reused, 0, at, at + size));
}

/** What the work gives, or the code of its error. */
export async function outcome(work) {
  try {
    return { value: await work() };
  } catch (error) {
    if (!error.code) throw error;
    return { code: error.code };
  }
}

export async function failure(work) {
  try {
    await (typeof work === 'function' ? work() : work);
  } catch (error) {
    return error;
  }
  throw new Error('it should have failed');
}

const scalarTwin = new Core(
  new WebAssembly.Module(readFileSync(new URL('../../wasm/core-scalar.wasm', import.meta.url))),
);

export async function onScalarTwin(work) {
  const shipped = core();
  useCore(scalarTwin);
  try {
    return await work();
  } finally {
    useCore(shipped);
  }
}
