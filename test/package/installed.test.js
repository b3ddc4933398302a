// The package as its users get it: installed outside the checkout.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { afterAll, expect, test } from 'vitest';
import { findOnPath, root } from '../../scripts/tools.js';
import { createTunnel } from '../../src/proxy/index.ts';
import { server, useDatabase } from '../support/database.js';
import { copySources, install } from '../support/package.js';
import { succeed, tempFolder } from '../support/programs.js';
import { packed } from '../support/runtimes.js';
import { testWith } from '../support/tools.js';

const pg = useDatabase();
const folder = tempFolder(afterAll);

function runScript(cwd, source, flags = []) {
  writeFileSync(join(cwd, 'script.js'), source);
  return succeed(process.execPath, [...flags, 'script.js'], { cwd, env: { DATABASE_URL: pg.url } });
}

async function expectWorking(cwd) {
  cpSync(join(root, 'test/package/user.ts'), join(cwd, 'user.ts'));
  // The user has neither Node's types nor the newest library, and checks ours too.
  const options = ['--strict', '--module', 'nodenext', '--target', 'es2022'];
  await succeed(process.execPath, [join(root, 'node_modules/typescript/bin/tsc'), ...options, 'user.ts'], { cwd });
  expect(await runScript(cwd, "import './user.js';")).toBe('1,é\n 1n\n');
  expect(await succeed(join(cwd, 'node_modules/.bin/pgcopy'), ['--version'], { cwd })).toMatch(/^\d+\.\d+\.\d+/);
}

test('from npm pack, a script imports and exports a table, and its types resolve', () => expectWorking(packed));

testWith('git', findOnPath('git'))('and from a git URL', async () => {
  const cwd = copySources(join(folder, 'repository'));
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.org', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '-A'], [...identity, 'commit', '-m', 'Test']])
    await succeed('git', args, { cwd });
  await install(join(folder, 'cloned'), `git+${pathToFileURL(cwd)}`);
  await expectWorking(join(folder, 'cloned'));
});

test("its types also hold with Node's and without the DOM's", async () => {
  writeFileSync(join(packed, 'server.ts'), "export * from 'pg-copy-wasm'; export * from 'pg-copy-wasm/proxy';");
  const options = [
    '--strict',
    '--noEmit',
    '--module',
    'nodenext',
    '--lib',
    'es2022',
    '--types',
    'node',
    '--typeRoots',
    join(root, 'node_modules/@types'),
  ];
  expect(
    await succeed(process.execPath, [join(root, 'node_modules/typescript/bin/tsc'), ...options, 'server.ts'], {
      cwd: packed,
    }),
  ).toBe('');
});

test('it exports just the public names, with no `any` in their types', async () => {
  const names = await runScript(
    packed,
    "for (const entry of ['', '/proxy', '/pg']) console.log(Object.keys(await import('pg-copy-wasm' + entry)).join(' '));",
  );
  expect(names).toBe(
    'CopyError connect convert copyTable copyTables coreStats crc32c describeTable exportFile exportRows format formatSync importFile importFiles importRows importTables inspect parse parseSync readRows upload\ncreateGateway createTunnel databaseStorage\ndefault from to wrap\n',
  );
  const types = join(packed, 'node_modules/pg-copy-wasm/dist/cjs/types');
  const declarations = readdirSync(types, { recursive: true }).filter((name) => name.endsWith('.d.ts'));
  const code = declarations.map((name) =>
    readFileSync(join(types, name), 'utf8').replace(/\/\*.*?\*\/|'[^'\n]*'|"[^"\n]*"/gs, ''),
  );
  expect(declarations.filter((_, index) => /\bany\b/.test(code[index]))).toEqual([]);
});

test("a browser bundle needs no plugin, has none of Node's modules, and works through the tunnel without Buffer", async () => {
  const { outputFiles } = await build({
    stdin: { contents: "export * from 'pg-copy-wasm';", resolveDir: packed },
    bundle: true,
    format: 'iife',
    globalName: 'bundle',
    write: false,
  });
  // Node's own WebSocket needs the global, so it is hidden from the bundle alone.
  writeFileSync(
    join(packed, 'bundle.js'),
    `const process = undefined, Buffer = undefined, setImmediate = undefined;\n${outputFiles[0].text}\nexport default bundle;`,
  );
  const tunnel = await createTunnel({ allow: [`127.0.0.1:${server.port}`] }).listen(0);
  await pg.sql(
    "SET password_encryption = 'md5'; DROP ROLE IF EXISTS in_a_page; CREATE ROLE in_a_page LOGIN SUPERUSER PASSWORD 'secret'",
  );
  const script = `import bundle from './bundle.js';
    for (const url of ${JSON.stringify([pg.url, pg.url.replace(/\/\/.*@/, '//in_a_page:secret@')])}) {
      const db = await bundle.connect(url, { proxy: '${tunnel.url}' });
      await bundle.importFile(db, 't', new Blob(['id,v\\n1,é\\n']), { create: true, onConflict: { action: 'update', keys: ['id'] } });
      console.log(JSON.stringify(await bundle.exportRows(db, { table: 't' }).toArray()));
      await db.close();
    }`;
  const flags = typeof WebSocket === 'undefined' ? ['--experimental-websocket'] : [];
  expect(await runScript(packed, script, flags).finally(tunnel.close)).toBe('[[1,"é"]]\n[[1,"é"]]\n');
});
