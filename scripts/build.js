// Bundles the package, with the committed core inside, and writes its type declarations.
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { root, run } from './tools.js';

const common = {
  absWorkingDir: root,
  bundle: true,
  format: 'esm',
  target: 'es2022',
  loader: { '.wasm': 'binary' },
  logLevel: 'warning',
};

/** The web build holds other people's code, so it carries their licences. */
function writeNotices({ inputs }) {
  const folders = new Set(
    Object.keys(inputs).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const notices = [...folders].sort().map((folder) => {
    const licence = readFileSync(join(root, folder, 'LICENSE'), 'utf8');
    return `${folder.replace(/^.*node_modules\//, '')}\n\n${licence.trim()}\n`;
  });
  writeFileSync(join(root, 'dist/web/NOTICES.txt'), notices.join('\n\n'));
}

rmSync(join(root, 'dist'), { recursive: true, force: true });
await build({
  ...common,
  entryPoints: ['src/index.ts', 'src/proxy/index.ts', 'src/cli/main.ts'],
  outdir: 'dist/node',
  platform: 'node',
  external: ['pg-protocol', 'ws'],
  splitting: true,
  chunkNames: 'chunks/[name]-[hash]',
});
chmodSync(join(root, 'dist/node/cli/main.js'), 0o755);

const { metafile } = await build({
  ...common,
  entryPoints: ['src/index.ts'],
  outdir: 'dist/web',
  platform: 'browser',
  // pg-protocol needs Buffer. It gets one inside the bundle, and no global is set.
  inject: ['scripts/buffer-shim.js'],
  metafile: true,
});
writeNotices(metafile);

if (!process.argv.includes('--no-types')) {
  run(process.execPath, [join(root, 'node_modules/typescript/bin/tsc'), '--emitDeclarationOnly'], { cwd: root });
}
