// Each example, by the command in its README.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../scripts/postgres.js';
import { wranglerEnv } from '../../scripts/workerd.js';
import { connect, upload } from '../../src/index.ts';
import { failure, file } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';
import { start, succeed } from '../support/programs.js';
import { asUser, programs, QUIET_ENV } from '../support/runtimes.js';
import { testWith } from '../support/tools.js';

const pg = useDatabase();

function example(name) {
  const cwd = asUser(`examples/${name}`);
  const read = (path) => readFileSync(join(cwd, path), 'utf8');
  const block = (language) => new RegExp(`\`\`\`${language}\n(.*?)\n\`\`\``, 's').exec(read('README.md'))[1];
  return { cwd, read, block, words: block('sh').split(' '), env: { ...QUIET_ENV, DATABASE_URL: pg.url } };
}

test('the Node script loads a file, and reports its bad rows', async () => {
  const { words, cwd, env } = example('node-ingest');
  expect(await succeed(process.execPath, words.slice(1), { cwd, env })).toMatch(
    /line 6: .*\n3 loaded, 0 updated, 1 rejected/,
  );
});

testWith('Deno', programs.deno)('the Deno script creates a table, and replaces its rows', async () => {
  const { words, cwd, env } = example('deno-ingest');
  for (let run = 0; run < 2; run++)
    expect(await succeed(programs.deno, words.slice(1), { cwd, env })).toMatch(/4 rows in price_list\n$/);
  expect(await pg.value('SELECT count(*) FROM price_list')).toBe('4');
});

testWith('wrangler', programs.wrangler)('the Worker is a gateway for each tenant, and a tunnel', async () => {
  const { words, cwd, read, block } = example('cloudflare-worker');
  await pg.sql(read('schema.sql'));
  writeFileSync(join(cwd, '.dev.vars'), block('ini').replace(/postgres:.*/, pg.url));
  const port = await freePort();
  const flags = ['--ip', '127.0.0.1', '--port', port, '--inspector-port', await freePort()];
  const wrangler = start(process.execPath, [programs.wrangler, ...words.slice(2), ...flags], {
    cwd,
    env: wranglerEnv(cwd),
    input: null,
    collect: false,
  });
  onTestFinished(() => wrangler.kill() && wrangler.done);
  await new Promise((resolve, reject) => {
    let said = '';
    for (const stream of [wrangler.stdout, wrangler.stderr]) {
      stream.on('data', (text) => {
        said += text;
        if (said.includes('Ready on')) resolve();
      });
    }
    wrangler.done.then(() => reject(new Error(said)));
  });

  const gateway = `http://127.0.0.1:${port}/api`;
  const as = (tenant) => ({ headers: { authorization: `Bearer token-of-${tenant}` } });
  for (const tenant of ['acme', 'globex'])
    await upload(gateway, 'contacts', file(`E-mail;Name\na@example.org;At ${tenant}\n`), as(tenant));
  expect(await (await fetch(`${gateway}/tables/contacts?format=csv`, as('acme'))).text()).toBe(
    'email,name\na@example.org,At acme\n',
  );
  expect(await failure(upload(gateway, 'contacts', file('email\na\n'), as('nobody')))).toMatchObject({
    code: 'FORBIDDEN',
  });

  const proxy = `ws://127.0.0.1:${port}/v1`;
  const db = await pg.connect({ proxy: `${proxy}?token=token-of-scripts` });
  expect((await db.query('SELECT tenant FROM contacts ORDER BY 1')).rows).toEqual([['acme'], ['globex']]);
  expect((await failure(connect(pg.url, { proxy }))).message).toMatch(/not authorized/);
});
