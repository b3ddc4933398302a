// The kernels are not public, so their benchmarks take them from the sources.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { root } from '../../scripts/tools.js';

const outfile = join(root, 'build/internals.js');
const contents = ['instance', 'owner', 'reader', 'writer', 'batch']
  .map((name) => `export * from './src/core/${name}.ts';`)
  .join('\n');
await build({
  stdin: { contents, resolveDir: root },
  outfile,
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'es2022',
  loader: { '.wasm': 'binary' },
});

export const { Core, useCore, withOwner, Reader, Writer, Batch } = await import(pathToFileURL(outfile));

export const loadBuild = (name) => new Core(new WebAssembly.Module(readFileSync(join(root, 'wasm', name))));
