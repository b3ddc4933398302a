// The kernels are not public, so their benchmarks take them from the sources.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../scripts/tools.js';
import { Core } from '../../wasm/test/internals.js';

export { Batch, Reader, useCore, Writer, withOwner } from '../../wasm/test/internals.js';

export const loadBuild = (name) => new Core(new WebAssembly.Module(readFileSync(join(root, 'wasm', name))));
