// Bundles the package, with the committed core inside, and writes its type declarations.
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'rolldown';
import { generatedEntries, importsOf } from './build-entries.js';
import { libraryEntries, sharedLibraries } from './build-libraries.js';
import { writeNotices } from './build-notices.js';
import { lateUnicodeClasses, wasmAsBase64, wasmAsFile, wasmAsText } from './build-plugins.js';
import { patches } from './patches.js';
import { root } from './tools.js';

const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const bundled = [];

/** Returns the chunks. The entries of one build share their classes and their core. */
async function bundle(folder, { output, plugins, transform, resolve, ...options }) {
  const built = await build({
    cwd: root,
    preserveEntrySignatures: 'strict',
    tsconfig: false,
    transform: { target: 'es2022', ...transform },
    resolve: {
      // Its build for browsers is one minified file, which patches.js could not change.
      alias: { jschardet: join(root, 'node_modules/jschardet/build/index.js') },
      ...resolve,
    },
    plugins: [...plugins, patches],
    // A module that one entry loads on first use may be in another from the start.
    checks: { ineffectiveDynamicImport: false, pluginTimings: false },
    ...options,
    output: {
      dir: join(root, 'dist', folder),
      chunkFileNames: 'chunks/[name]-[hash].js',
      // A class's name shows when an error or a connection is printed, and in a stack trace.
      minify: {
        mangle: { keepNames: { class: true, function: false } },
        compress: { keepNames: { class: true, function: false } },
        codegen: true,
      },
      // One other character would make V8 hold the whole file as UTF-16.
      charset: 'ascii',
      // The annotations let an application's bundler drop what it does not use. NOTICES.txt has the licences.
      comments: { annotation: true, legal: false, jsdoc: false },
      ...output,
    },
  });
  bundled.push(...built.output.flatMap(({ moduleIds = [] }) => moduleIds));
  return built.output;
}

const write = (path, text) => writeFileSync(join(root, 'dist', path), text);

const adapterEntries = (names, pathOf) => Object.fromEntries(names.map((name) => [`${name}/index`, pathOf(name)]));
// Drizzle's entry has a transfer of its own, so it stands above the drivers.
const portableAdapter = (name) => `src/${name === 'drizzle' ? '' : 'drivers/'}${name}/index.ts`;

async function buildLibraries() {
  const { input, plugin } = await libraryEntries();
  // No deeper than the rest of dist/web, since a server like the example's allows one folder in a path.
  const output = { chunkFileNames: 'chunk-[hash].js' };
  await bundle('web/libraries', { input, platform: 'browser', plugins: [plugin], output });
}

/**
 * Node takes about a millisecond for each file, so the usual jobs get few: each group is the files that it names, with
 * all that they import and that no earlier group has.
 */
const NODE_CHUNKS = Object.entries({
  codec: ['node/index'],
  import: ['transfer/import/import', 'transfer/import/emptying', 'formats/open'],
  transfers: ['index', 'codec/conversion', 'transfer/copy/server-source'],
  command: ['cli/run'],
}).map(([name, files], index, groups) => {
  const paths = files.map((file) => join(root, `src/${file}.ts`));
  return { name, test: (path) => paths.includes(path), priority: groups.length - index };
});

async function buildForNode() {
  const adapters = ['pg', 'postgres', 'pglite', 'drizzle', 'kysely', 'prisma'];
  const input = {
    index: 'src/node/index.ts',
    'proxy/index': 'src/proxy/index.ts',
    'widget/index': 'src/widget/on-server.ts',
    ...adapterEntries(adapters, (name) => `src/node/adapters/${name}.ts`),
  };
  const options = {
    platform: 'node',
    // Only the class of node-postgres's errors comes from the installed pg-protocol. Its parser loads sooner if bundled.
    external: ['pg-protocol', 'ws'],
    transform: { define: { VERSION: JSON.stringify(manifest.version) } },
  };
  const codeSplitting = { groups: NODE_CHUNKS };
  await bundle('node', {
    ...options,
    input: { ...input, 'cli/main': 'src/cli/main.ts' },
    plugins: [wasmAsBase64, lateUnicodeClasses, sharedLibraries('../../web')],
    output: { codeSplitting, polyfillRequire: false },
  });
  chmodSync(join(root, 'dist/node/cli/main.js'), 0o755);

  // For `require` where it cannot load an ES module: in Jest, which has no import() either, and in Node before 20.19.
  await bundle('cjs', {
    ...options,
    input,
    plugins: [wasmAsText, lateUnicodeClasses],
    output: { codeSplitting, format: 'cjs', dynamicImportInCjs: false, esModule: true, exports: 'named' },
  });
  write('cjs/package.json', '{ "type": "commonjs" }\n');
}

// pg-protocol needs Buffer. It gets one inside the bundle, and no global is set.
const withoutNode = {
  platform: 'browser',
  transform: { inject: { Buffer: [join(root, 'scripts/buffer-shim.js'), 'Buffer'] } },
};

/**
 * A page's esbuild loads at the start each chunk that both a lazy chunk and index.js import, even for an export that
 * the page does not use. So index.js imports no chunk: each line of src/index.ts becomes an entry, which can be dropped.
 */
async function buildForWeb() {
  const parts = new Map(
    (await importsOf(join(root, 'src/index.ts'))).map(({ names, from }) => [
      `exports/${basename(from, '.js')}`,
      `export {${names}} from ${JSON.stringify(join(root, 'src', from).replace(/js$/, 'ts'))};`,
    ]),
  );
  const { input, plugin } = generatedEntries(parts);
  await bundle('web', {
    ...withoutNode,
    input: {
      ...input,
      'widget/index': 'src/widget/index.ts',
      ...adapterEntries(['pglite', 'drizzle'], portableAdapter),
    },
    plugins: [plugin, wasmAsText, sharedLibraries('..')],
  });
  write('web/index.js', [...parts.keys()].map((name) => `export * from './${name}.js';\n`).join(''));
}

const buildForWorkers = () =>
  bundle('workerd', {
    ...withoutNode,
    input: {
      index: 'src/index.ts',
      'proxy/index': 'src/proxy/index.ts',
      // Without `from` and `to`, which are Node's streams.
      'pg/index': 'src/drivers/pg/workerd.ts',
      ...adapterEntries(['postgres', 'drizzle'], portableAdapter),
    },
    plugins: [wasmAsFile, sharedLibraries('../../web')],
    resolve: { conditionNames: ['workerd', 'browser', 'import', 'default'] },
    external: /^cloudflare:/,
  });

rmSync(join(root, 'dist'), { recursive: true, force: true });
await Promise.all([buildLibraries(), buildForNode(), buildForWeb(), buildForWorkers()]);
writeNotices(bundled);
if (!process.argv.includes('--no-types')) (await import('./build-types.js')).buildTypes(manifest);
