// Builds the core and its scalar twin. With --check, fails if the committed bytes differ.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { coreSources, WARNINGS } from './c-sources.js';
import { cached, condaInstall, findOnPath, npm, root, run } from './tools.js';

const EMSCRIPTEN = '4.0.9';
// The Binaryen that conda-forge pairs with this Emscripten is too old for it.
const BINARYEN = '123.0.0';

const FLAGS = [
  ...WARNINGS,
  '-O3',
  '-flto',
  '-fno-vectorize',
  '-fno-slp-vectorize',
  '-fno-unroll-loops',
  '--no-entry',
  '-sSTANDALONE_WASM',
  '-sMALLOC=emmalloc',
  '-sALLOW_MEMORY_GROWTH',
  '-sINITIAL_MEMORY=1MB',
  '-sSTACK_SIZE=512KB',
  // Below the data, an overflow of the stack traps.
  '-Wl,--stack-first',
];

const BUILDS = [
  { output: 'wasm/core.wasm', flags: ['-msimd128'] },
  { output: 'wasm/core-scalar.wasm', flags: [] },
];

function toolchain() {
  const own = findOnPath('emcc');
  if (own && execFileSync(own, ['--version'], { encoding: 'utf8' }).includes(` ${EMSCRIPTEN} `)) {
    return { emcc: own, env: process.env };
  }
  const folder = cached(`emscripten-${EMSCRIPTEN}`, (into) => {
    condaInstall(join(into, 'env'), [`emscripten=${EMSCRIPTEN}`]);
    npm(['install', '--prefix', into, `binaryen@${BINARYEN}`]);
  });
  const bin = join(folder, 'env/bin');
  const env = {
    ...process.env,
    PATH: bin + delimiter + process.env.PATH,
    CONDA_PREFIX: join(folder, 'env'),
    EM_BINARYEN_ROOT: join(folder, 'node_modules/binaryen'),
  };
  return { emcc: join(bin, 'emcc'), env };
}

const { emcc, env } = toolchain();
mkdirSync(join(root, 'build'), { recursive: true });
for (const { output, flags } of BUILDS) {
  run(emcc, [...FLAGS, ...flags, ...coreSources(), '-o', 'build/core.wasm'], { cwd: root, env });
  const built = readFileSync(join(root, 'build/core.wasm'));
  if (!process.argv.includes('--check')) {
    writeFileSync(join(root, output), built);
  } else if (!built.equals(readFileSync(join(root, output)))) {
    console.error(`${output} is not what the sources build. Run: npm run build:wasm`);
    process.exitCode = 1;
  }
  console.log(`${output}: ${built.length} bytes`);
}
