// Writes the type declarations, and keeps those that the package's entries reach.
// TypeScript takes a declaration's kind of module from the nearest package.json. An ES module may re-export from
// CommonJS, and not the reverse, so the declarations are in dist/cjs, and dist/types only points to them.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import ts from 'typescript';
import { root, run } from './tools.js';

const FOLDER = join(root, 'dist/types');

const OUTPUT = join(root, 'dist/cjs/types');

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

export function buildTypes({ exports }) {
  run(process.execPath, [join(root, 'node_modules/typescript/bin/tsc'), '--emitDeclarationOnly'], { cwd: root });
  const entries = Object.values(exports).flatMap(({ types }) => (types ? join(root, types.default) : []));
  const reached = new Set(entries);
  const texts = new Map();
  for (const path of reached) {
    texts.set(path, readFileSync(path, 'utf8'));
    for (const { fileName } of ts.preProcessFile(texts.get(path)).importedFiles)
      if (fileName.startsWith('.')) reached.add(join(dirname(path), fileName.replace(/\.js$/, '.d.ts')));
  }
  rmSync(FOLDER, { recursive: true });
  const moved = (path) => path.replace(FOLDER, OUTPUT);
  for (const [path, text] of texts) write(moved(path), text);
  for (const path of entries) {
    const target = relative(dirname(path), moved(path))
      .replaceAll('\\', '/')
      .replace(/d\.ts$/, 'js');
    // The default export of node-postgres's entry is an object of its other exports.
    const asDefault = `import * as all from '${target}';\ndeclare const named: Omit<typeof all, 'default'>;\nexport default named;\n`;
    write(path, `export * from '${target}';\n${texts.get(path).includes('export default') ? asDefault : ''}`);
  }
}
