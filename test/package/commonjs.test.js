// The package for those who `require` it, and what the package checkers say.
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../../scripts/tools.js';
import { useDatabase } from '../support/database.js';
import { start, succeed } from '../support/programs.js';
import { packed } from '../support/runtimes.js';
import { stacks, testWithStacks, withStacks } from '../support/stacks.js';

const pg = useDatabase();
const env = { DATABASE_URL: pg.url, NO_COLOR: '1' };
const installed = join(packed, 'node_modules/pg-copy-wasm');
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const ENTRIES = Object.keys(manifest.exports)
  .filter((path) => !path.endsWith('.json'))
  .map((path) => `pg-copy-wasm${path.slice(1)}`);

const AS_OLDER_NODE = process.features.require_module ? ['--no-experimental-require-module'] : [];

async function printedBy(cwd, flags, code) {
  writeFileSync(
    join(cwd, 'program.cjs'),
    `(async () => { ${code} })().then((out) => console.log(JSON.stringify(out)));`,
  );
  return JSON.parse(await succeed(process.execPath, [...flags, 'program.cjs'], { cwd, env }));
}

test('every entry gives `require` what it gives `import`', async () => {
  const pairs = await printedBy(
    packed,
    AS_OLDER_NODE,
    `return Promise.all(${JSON.stringify(ENTRIES)}.map(async (entry) =>
      [require(entry), await import(entry)].map((module) => Object.keys(module).sort())));`,
  );
  expect(pairs.map(([required]) => required)).toEqual(pairs.map(([, imported]) => imported));
  expect(pairs[0][0]).toContain('importRows');
});

test('where Node can require an ES module, the two are one', async () => {
  const code = "return require('pg-copy-wasm').parse === (await import('pg-copy-wasm')).parse";
  expect(await printedBy(packed, [], code)).toBe(!!process.features.require_module);
});

for (const [first, second] of [
  ['require', 'await import'],
  ['await import', 'require'],
]) {
  testWithStacks(`a connection from ${first} works with the functions and errors of ${second}`, async () => {
    await pg.sql('CREATE TABLE t (id int4 PRIMARY KEY)');
    const code = `
      const [one, other] = [${first}('pg-copy-wasm'), ${second}('pg-copy-wasm')];
      const client = new (require('pg').Client)(process.env.DATABASE_URL);
      await client.connect();
      const [own, wrapped] = [await one.connect(), (${second}('pg-copy-wasm/pg')).wrap(client)];
      const empty = await other.exportRows(own, { table: 't' }).toArray();
      const { rejected } = await other.importRows(wrapped, 't', [[1], [1], [2]], { onError: 'reject' });
      const error = await one.importRows(wrapped, 't', [[3], [2]]).catch((error) => error);
      const itself = await other.copyTable(wrapped, { table: 't' }, (${first}('pg-copy-wasm/pg')).wrap(client), 'u').catch((error) => error);
      await other.copyTable(wrapped, { table: 't' }, own, 'u', { create: true });
      const copied = await one.exportRows(wrapped, { table: 'u' }).toArray();
      await Promise.all([own.close(), client.end()]);
      class Mine extends other.CopyError {}
      const classes = [one.CopyError, other.CopyError, Mine].map((type) => error instanceof type);
      return [one.CopyError === other.CopyError, empty, rejected, error.line, classes, itself.code, copied];`;
    expect(await printedBy(withStacks(), AS_OLDER_NODE, code)).toEqual([
      false,
      [],
      1,
      2,
      [true, true, false],
      'CONNECTION_BUSY',
      [[1], [2]],
    ]);
  });
}

testWithStacks('Jest runs it with its default settings', async () => {
  const cwd = withStacks('test/package/jest');
  const { status, stderr } = await start(process.execPath, [join(stacks, 'jest/bin/jest.js'), '--forceExit'], {
    cwd,
    env,
  }).done;
  expect(stderr).toMatch(/Tests: +3 passed, 3 total/);
  expect(status).toBe(0);
});

const tarball = () =>
  join(
    dirname(packed),
    readdirSync(dirname(packed)).find((name) => name.endsWith('.tgz')),
  );

testWithStacks('publint finds nothing to mend', async () => {
  const args = [join(stacks, 'publint/src/cli.js'), tarball(), '--strict', '--level', 'warning'];
  expect(await succeed(process.execPath, args, { env })).toContain('All good');
});

testWithStacks('Are the Types Wrong finds them right, in node10, node16 and a bundler', async () => {
  const args = [join(stacks, '@arethetypeswrong/cli/dist/index.js'), tarball(), '--no-definitely-typed'];
  expect(await succeed(process.execPath, args, { env })).toContain('No problems found');
});

test('the package has all that its README links to', () => {
  const links = [...readFileSync(join(installed, 'README.md'), 'utf8').matchAll(/\]\((?![a-z]+:)([^)#]+)/g)];
  expect(links.length).toBeGreaterThan(10);
  expect(links.map(([, path]) => path).filter((path) => !existsSync(join(installed, path)))).toEqual([]);
});
