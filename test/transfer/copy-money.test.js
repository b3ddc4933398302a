// Money means what lc_monetary says. The test compiles a locale, since a machine may have only C.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { startPostgres } from '../../scripts/postgres.js';
import { findOnPath } from '../../scripts/tools.js';
import { connect, copyTable } from '../../src/index.ts';
import { failure } from '../support/copying.js';
import { server } from '../support/database.js';
import { tempFolder } from '../support/programs.js';
import { testWith } from '../support/tools.js';

const withLocales = testWith(
  "glibc's locale sources",
  findOnPath('localedef') && existsSync('/usr/share/i18n/locales/de_DE'),
);

withLocales('money is refused where the target would read another amount', async () => {
  const folder = tempFolder();
  chmodSync(folder, 0o755);
  execFileSync('localedef', ['-i', 'de_DE', '-f', 'ISO-8859-15', join(folder, 'de_DE')]);
  for (const name of ['initdb', 'postgres']) {
    const script = `#!/bin/sh\nLOCPATH='${folder}' exec '${join(server.bin, name)}' "$@"\n`;
    writeFileSync(join(folder, name), script, { mode: 0o755 });
  }
  const { url, stop } = await startPostgres({ bin: folder });
  onTestFinished(stop);
  const [source, target] = [await connect(url), await connect(url)];
  onTestFinished(() => Promise.all([source.close(), target.close()]));
  await target.query('CREATE TABLE t (price money)');

  const german = { lc_monetary: 'de_DE' };
  const copy = (type, options) => copyTable(source, { query: `SELECT 12.5::${type} AS price` }, target, 't', options);
  for (const [type, options] of [
    ['money', { settings: german }],
    ['money', { sourceSettings: german }],
    ['numeric', { settings: german }],
  ])
    expect(await failure(copy(type, options))).toMatchObject({ code: 'UNSUPPORTED_SETTING', column: 'price' });
  await copy('money', { settings: german, sourceSettings: german });
  await copy('numeric', { sourceSettings: german });
  expect((await target.query('SELECT price::numeric FROM t')).rows).toEqual([['12.50'], ['12.50']]);
});
