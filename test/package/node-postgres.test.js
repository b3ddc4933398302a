// Moving from pg-copy-streams to the installed package.
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { root } from '../../scripts/tools.js';
import { useDatabase } from '../support/database.js';
import { succeed } from '../support/programs.js';
import { packed } from '../support/runtimes.js';
import { projectWithPg } from './with-pg.js';

const pg = useDatabase();
let cwd;
beforeAll(async () => {
  cwd = await projectWithPg();
}, 120_000);

const NAMED = readFileSync(join(root, 'test/package/copy-streams-user.js'), 'utf8');
const WHOLE = NAMED.replace(
  /^import (.*) from 'pg-copy-streams';/m,
  "import copy from 'pg-copy-streams';\nconst { from: copyFrom, to: copyTo } = copy;",
);
const REQUIRED = WHOLE.replace(/^import (.*) from (.*);/gm, 'const $1 = require($2);');

const PRINTED = `before 0 COPY pets FROM STDIN
finish 2
id,name
1,Rex
2,Müsli
end 2
binary 2 2 4
empty 0 2
options 7 9 string "Rex\\nMüsli\\nAl\\n"
true ERROR 22P02 COPY pets, line 2, column id: "x"
true ERROR 42P01 undefined
the source broke
kept 3
`;

async function expectSameWithOurs(name, source) {
  for (const library of ['pg-copy-streams', 'pg-copy-wasm/pg']) {
    writeFileSync(join(cwd, name), source.replace("'pg-copy-streams'", `'${library}'`));
    const printed = await succeed(process.execPath, [name], { cwd, env: { DATABASE_URL: pg.url } });
    expect(printed, library).toBe(PRINTED);
  }
}

test('a script for pg-copy-streams prints the same with only its import changed', () =>
  expectSameWithOurs('named.js', NAMED));

test('also with a default import', () => expectSameWithOurs('whole.js', WHOLE));

test('and from CommonJS', () => expectSameWithOurs('required.cjs', REQUIRED));

test('the types fit those of node-postgres', async () => {
  cpSync(join(root, 'test/package/pg-user.ts'), join(cwd, 'user.ts'));
  const options = ['--strict', '--noEmit', '--module', 'nodenext', '--target', 'es2022', 'user.ts'];
  expect(await succeed(process.execPath, [join(root, 'node_modules/typescript/bin/tsc'), ...options], { cwd })).toBe(
    '',
  );
});

test('no driver is installed unasked', () => {
  expect(
    ['pg', '@types/pg', 'postgres', 'drizzle-orm', 'pg-protocol'].filter((name) =>
      existsSync(join(packed, 'node_modules', name)),
    ),
  ).toEqual(['pg-protocol']);
});
