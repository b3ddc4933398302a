// In Node, the main entry loads all but the codec on first use.
import { execFileSync } from 'node:child_process';
import { expect, inject, test } from 'vitest';
import * as main from '../../src/index.ts';
import { server } from '../support/database.js';

function inNewProcess(code) {
  const program = `import * as copy from 'pg-copy-wasm'; console.log(JSON.stringify(await (async () => { ${code} })()));`;
  return JSON.parse(execFileSync(process.execPath, ['--input-type=module', '-e', program], { cwd: inject('packed') }));
}

test('it has every export of the others', () => {
  expect(inNewProcess('return Object.keys(copy)').sort()).toEqual(Object.keys(main).sort());
});

test('a transfer with no connection is refused, before the rest is loaded and after', () => {
  const codes = inNewProcess(`
    const refusal = () => { try { copy.exportRows({}, { table: 't' }); } catch (error) { return error; } };
    const errors = [refusal(), await copy.importRows({}, 't', []).catch((error) => error), refusal()];
    return errors.map((error) => error instanceof copy.CopyError && error.message);`);
  expect(codes).toEqual(Array(3).fill(expect.stringContaining('must be a Connection')));
});

test('a stream that fails while the rest loads fails the call, and not the process', () => {
  const code = inNewProcess(`
    const { createReadStream } = await import('node:fs');
    return copy.inspect(createReadStream('absent.csv')).catch((error) => error.code);`);
  expect(code).toBe('SOURCE_FAILED');
});

test('connect readies the transfers', () => {
  const rows = inNewProcess(`
    const db = await copy.connect(${JSON.stringify(server.url)});
    return copy.exportRows(db, { query: 'SELECT 1' }).toArray().finally(() => db.close());`);
  expect(rows).toEqual([[1]]);
});
