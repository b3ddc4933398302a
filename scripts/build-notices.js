// The bundles and the WebAssembly modules hold other people's code, so the package carries their licences.
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { root } from './tools.js';

/** Code that has no npm package of its own to take a licence from. The texts are in scripts/licences. */
const WITHIN_OTHERS = {
  brotli: 'Brotli, in hyparquet-compressors',
  adapted: 'fflate, SnappyJS and brotli.js, adapted in the hyparquet libraries',
  zlib: 'zlib, in pako',
  emscripten: 'Emscripten, in the WebAssembly modules',
  musl: "musl, Emscripten's C library",
  'compiler-rt': "compiler-rt, Emscripten's runtime library",
};

const notice = (title, path) => `==== ${title} ====\n\n${readFileSync(resolve(root, path), 'utf8').trim()}\n`;

/** `inputs` are the paths of all the files that were bundled. */
export function writeNotices(inputs) {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [
    ...[...folders].sort().map((folder) => notice(folder.replace(/^.*node_modules\//, ''), join(folder, 'LICENSE'))),
    ...Object.entries(WITHIN_OTHERS).map(([name, title]) => notice(title, `scripts/licences/${name}.txt`)),
  ];
  // Two versions of a library may have the same licence.
  writeFileSync(join(root, 'dist/NOTICES.txt'), [...new Set(notices)].join('\n\n'));
}
