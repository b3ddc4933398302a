// The docs' examples, on the packed package.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../../scripts/tools.js';
import { useDatabase } from '../support/database.js';
import { succeed } from '../support/programs.js';
import { packed } from '../support/runtimes.js';
import { testWithStacks, useStackVariables, withStacks } from '../support/stacks.js';

const variables = useStackVariables(useDatabase());

const PAGES = [
  'README.md',
  ...readdirSync(join(root, 'docs'), { recursive: true }).map((name) => `docs/${name}`),
].filter((name) => name.endsWith('.md'));
const examplesIn = (page) => [...readFileSync(join(root, page), 'utf8').matchAll(/^```js\n(import .*?)^```/gms)];

// The one thing that a guide leaves out: our tunnel stands in for Neon's proxy.
const TO_OUR_TUNNEL = `import { neonConfig as neon } from '@neondatabase/serverless';
Object.assign(neon, { wsProxy: new URL(process.env.TUNNEL).host + '/v1', useSecureWebSocket: false });
process.env.DATABASE_URL = process.env.NEON_URL;`;

for (const page of PAGES) {
  examplesIn(page).forEach(([, code], index) => {
    const needsOthers = /from '(?!node:|pg-copy-wasm)/.test(code);
    (needsOthers ? testWithStacks : test)(`${page}, example ${index + 1}, runs and prints what it says`, async () => {
      const said = [...code.matchAll(/^\s*console\.log\(.*\/\/ (.*)$/gm)].map(([, output]) => `${output}\n`).join('');
      expect(said).not.toBe('');
      const cwd = needsOthers ? withStacks() : packed;
      writeFileSync(join(cwd, 'example.js'), code.includes('@neondatabase') ? `${TO_OUR_TUNNEL}\n${code}` : code);
      expect(await succeed(process.execPath, ['example.js'], { cwd, env: variables })).toBe(said);
    });
  });
}
