// Bundles the package, with the committed core inside, and writes its type declarations.
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { coreAsText, fewChunks } from './build-plugins.js';
import { root, run } from './tools.js';

const common = {
  absWorkingDir: root,
  bundle: true,
  format: 'esm',
  target: 'es2022',
  loader: { '.wasm': 'binary' },
  logLevel: 'warning',
};

// The entries of one build share their classes and their core.
const inChunks = { splitting: true, chunkNames: 'chunks/[name]-[hash]' };

/** The web and workerd builds hold other people's code, so the package carries their licences. */
function writeNotices({ inputs }) {
  const folders = new Set(
    Object.keys(inputs).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const notices = [...folders].sort().map((folder) => {
    const licence = readFileSync(join(root, folder, 'LICENSE'), 'utf8');
    return `${folder.replace(/^.*node_modules\//, '')}\n\n${licence.trim()}\n`;
  });
  writeFileSync(join(root, 'dist/NOTICES.txt'), notices.join('\n\n'));
}

rmSync(join(root, 'dist'), { recursive: true, force: true });
await build({
  ...common,
  ...inChunks,
  entryPoints: {
    index: './src/node/index.ts',
    'pg/index': './src/node/pg.ts',
    'proxy/index': './src/proxy/index.ts',
    'cli/main': './src/cli/main.ts',
  },
  outdir: 'dist/node',
  platform: 'node',
  external: ['pg-protocol', 'ws'],
  // V8 looks up the characters of a \p{…} in a literal as soon as it reads the file.
  supported: { 'regexp-unicode-property-escapes': false },
  plugins: [fewChunks],
});
await build({ ...common, entryPoints: ['src/widget/on-server.ts'], outdir: 'dist/node/widget' });
chmodSync(join(root, 'dist/node/cli/main.js'), 0o755);

const withoutNode = {
  ...common,
  platform: 'browser',
  // pg-protocol needs Buffer. It gets one inside the bundle, and no global is set.
  inject: ['scripts/buffer-shim.js'],
  metafile: true,
};
const { metafile } = await build({
  ...withoutNode,
  ...inChunks,
  // Extra entries give the codec chunks of its own, and leave index.js with no code. A page's bundler can then
  // drop the other chunks whole, with their side effects.
  entryPoints: ['src/index.ts', 'src/widget/index.ts', 'src/codec/parse.ts', 'src/codec/format.ts'],
  stdin: { contents: "export * from './src/index.ts';", resolveDir: root },
  plugins: [coreAsText],
  outdir: 'dist/web',
});
for (const extra of ['codec', 'stdin.js']) rmSync(join(root, 'dist/web', extra), { recursive: true });
await build({
  ...withoutNode,
  ...inChunks,
  entryPoints: ['src/index.ts', 'src/proxy/index.ts'],
  outdir: 'dist/workerd',
  conditions: ['workerd'],
  external: ['cloudflare:*'],
  // A Worker may not compile bytes, so the core stays a file for its bundler to take as a module.
  loader: { '.wasm': 'copy' },
  assetNames: 'pg-copy-wasm-[name]',
});
writeNotices(metafile);

if (!process.argv.includes('--no-types')) {
  run(process.execPath, [join(root, 'node_modules/typescript/bin/tsc'), '--emitDeclarationOnly'], { cwd: root });
}
