import { join } from 'node:path';
import { build } from 'esbuild';
import { beforeAll, expect, test } from 'vitest';
import { root } from '../../scripts/tools.js';
import { start } from '../support/programs.js';
import { FAULTS } from './faults.js';
import { useStage } from './stage.js';

const stage = useStage();
// Inside the checkout, where its packages are found.
const program = join(root, 'build/exiting.mjs');

beforeAll(() =>
  build({
    entryPoints: [join(root, 'test/faults/exiting.js')],
    outfile: program,
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'es2022',
    external: ['pg', 'pg-protocol', 'ws'],
    loader: { '.wasm': 'binary' },
  }),
);

const run = (leak) =>
  start(process.execPath, [program, JSON.stringify({ url: stage.url, port: stage.port, leak })]).done;

test('a process that has left a connection open is found out', async () => {
  expect(await run(true)).toMatchObject({ status: 1, stderr: expect.stringMatching(/kept alive by .*TCP/) });
});

test('after every fault, on every route, the process exits by itself', async () => {
  expect(await run(false)).toEqual({ status: 0, stdout: `${FAULTS.length} faults\n`, stderr: '' });
}, 300_000);
