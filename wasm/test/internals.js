// The parts of src that the fuzzers and the kernels' benchmarks drive, bundled so that Node can load them.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { root } from '../../scripts/tools.js';

const outfile = join(root, 'build/internals.js');
const modules = [
  'frames',
  'instance',
  'owner',
  'reader',
  'writer',
  'batch',
  'cells',
  'kinds',
  'ndjson',
  'spelling',
  'stateless',
]
  .map((name) => `core/${name}`)
  .concat('codec/format', 'schema/types');
await build({
  stdin: { contents: modules.map((name) => `export * from './src/${name}.ts';`).join('\n'), resolveDir: root },
  outfile,
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'es2022',
  loader: { '.wasm': 'binary' },
});

const internals = await import(pathToFileURL(outfile));
export const {
  Batch,
  CellSource,
  Core,
  KINDS,
  NdjsonReader,
  Reader,
  SPELLING_KINDS,
  Writer,
  formatSync,
  parseTypeName,
  useCore,
  withOwner,
} = internals;
export const { asciiPrefix, checksum, stripFrames, utf8FromTable } = internals;
