// The packed widget in other people's builds. steps.test.js has it in a plain <script type="module">.
import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../scripts/postgres.js';
import { root } from '../../scripts/tools.js';
import { connect } from '../../src/index.ts';
import { createGateway } from '../../src/proxy/index.ts';
import { eventually, useDatabase } from '../support/database.js';
import { start, succeed } from '../support/programs.js';
import { packed, programs } from '../support/runtimes.js';
import { testWith } from '../support/tools.js';
import { newPage } from '../support/widget.js';

const pg = useDatabase();

function project(files) {
  const cwd = mkdtempSync(join(packed, 'app-'));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  return cwd;
}

for (const command of ['dev', 'preview']) {
  testWith('Chromium and Vite', programs.chromium && programs.modules)(
    `it works under vite ${command}, with no settings and a cookie from another origin`,
    async () => {
      await pg.sql('CREATE TABLE t (id int)');
      const port = await freePort();
      const origin = `http://127.0.0.1:${port}`;
      const authorize = (request) => request.headers.get('cookie') === 'session=1' && { allowColumns: '*' };
      const gateway = await createGateway({ connect: () => connect(pg.url), authorize, origins: [origin] }).listen(0);
      onTestFinished(gateway.close);
      const cwd = project({
        'index.html': `<pg-copy-upload gateway="${gateway.url}" table="t"></pg-copy-upload><script type="module" src="/main.js"></script>`,
        'main.js': "import 'pg-copy-wasm/widget'; document.cookie = 'session=1';",
      });
      const vite = join(programs.modules, 'vite/bin/vite.js');
      if (command === 'preview') await succeed(process.execPath, [vite, 'build'], { cwd });
      const server = start(process.execPath, [vite, command, '--host', '127.0.0.1', '--port', port], {
        cwd,
        input: null,
      });
      onTestFinished(() => server.kill() && server.done);
      await eventually(() => fetch(origin).catch(() => false));

      const page = await newPage();
      await page.goto(origin);
      await page
        .getByLabel('Choose a file')
        .setInputFiles({ name: 'a.csv', mimeType: 'text/csv', buffer: Buffer.from('id\n7\n') });
      await page.getByRole('button', { name: 'Import', exact: true }).click();
      await page.getByText('1 row imported').waitFor();
      expect(await pg.rows('TABLE t')).toEqual([['7']]);
    },
  );
}

test('a server can import it, and no other entry loads it', async () => {
  const script = "await import('pg-copy-wasm/widget'); console.log(typeof customElements)";
  expect(await succeed(process.execPath, ['--input-type=module', '-e', script], { cwd: packed })).toBe('undefined\n');
  const hasLit = async (entry) => {
    const stdin = { contents: `export * from '${entry}';`, resolveDir: packed };
    return (await build({ stdin, bundle: true, format: 'esm', write: false })).outputFiles[0].text.includes('$lit$');
  };
  expect([await hasLit('pg-copy-wasm'), await hasLit('pg-copy-wasm/widget')]).toEqual([false, true]);
});

testWith('Chromium', programs.chromium)('it sets no global', async () => {
  const stdin = { contents: "import 'pg-copy-wasm/widget';", resolveDir: packed };
  const { outputFiles } = await build({ stdin, bundle: true, format: 'iife', write: false });
  const page = await newPage();
  const globals = () => page.evaluate(() => [globalThis, Symbol].flatMap(Reflect.ownKeys).map(String));
  const before = await globals();
  await page.evaluate(outputFiles[0].text);
  expect(await page.evaluate(() => !!document.createElement('pg-copy-upload').requestUpdate)).toBe(true);
  expect(await globals()).toEqual(before);
});

test('its types hold in JSX, and in a program without React', async () => {
  const plain = `import 'pg-copy-wasm/widget';
    const widget = document.querySelector('pg-copy-upload')!;
    widget.words = { rows: (count) => count.toFixed() };
    widget.addEventListener('complete', ({ detail }) => detail.result.loaded.toFixed());
    // @ts-expect-error
    widget.fields = { sku: 'Item' };`;
  const jsx = `import 'pg-copy-wasm/widget';
    export const good = <pg-copy-upload gateway="/api" table="t" oncomplete={({ detail }) => detail.fileName.length} />;
    // @ts-expect-error
    export const bad = <pg-copy-upload table={1} />;`;
  const check = (cwd, ...more) =>
    succeed(
      process.execPath,
      [
        join(root, 'node_modules/typescript/bin/tsc'),
        '--strict',
        '--noEmit',
        '--module',
        'nodenext',
        '--target',
        'es2022',
        ...more,
      ],
      { cwd },
    );
  expect(await check(project({ 'plain.ts': plain }), 'plain.ts')).toBe('');

  // A project of its own, since the other must not find React.
  const cwd = project({ 'app.tsx': jsx });
  mkdirSync(join(cwd, 'node_modules/@types'), { recursive: true });
  for (const name of ['@types/react', 'csstype'])
    symlinkSync(join(root, 'node_modules', name), join(cwd, 'node_modules', name));
  symlinkSync(join(packed, 'node_modules/pg-copy-wasm'), join(cwd, 'node_modules/pg-copy-wasm'));
  expect(await check(cwd, '--jsx', 'react-jsx', '--preserveSymlinks', 'app.tsx')).toBe('');
});
