import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { measureSizes } from '../../scripts/sizes.js';

const installed = join(inject('packed'), 'node_modules/pg-copy-wasm');

const MAX_BYTES = {
  'The core': 143_000,
  '`parse` and `format`': 100_000,
  '`connect` and the transfers': 160_000,
};
const MAX_INSTALLED_BYTES = 7_000_000;

test('the core and the browser bundles are within their limits', async () => {
  const sizes = await measureSizes(installed);
  expect(sizes.map(({ name }) => name)).toEqual(Object.keys(MAX_BYTES));
  for (const { name, bytes } of sizes) expect.soft(bytes, name).toBeLessThanOrEqual(MAX_BYTES[name]);
});

test('the installed package is within its limit', () => {
  const files = readdirSync(installed, { recursive: true })
    .map((name) => statSync(join(installed, name)))
    .filter((entry) => entry.isFile());
  expect(files.reduce((sum, { size }) => sum + size, 0)).toBeLessThanOrEqual(MAX_INSTALLED_BYTES);
});
