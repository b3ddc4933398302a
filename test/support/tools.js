import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { root } from '../../scripts/tools.js';

function skipping(what) {
  console.warn(`SKIPPED: some tests need ${what}`);
  return test.skip;
}

/** `test`, if the tool is there. Without it the test is skipped loudly, and in CI it fails. */
export function testWith(tool, present) {
  if (present) return test;
  if (!process.env.CI) return skipping(tool);
  return (name) =>
    test(name, () => {
      throw new Error(`this test needs ${tool}`);
    });
}

/** For a server that CI cannot install. The variable holds its URL. */
export const testWithServer = (variable) => (process.env[variable] ? test : skipping(`a server's URL in ${variable}`));

/** Public data files are not part of the project, and may be absent anywhere. */
export const sharedData = join(root, '../shared/data');
export const testWithData = () => (existsSync(sharedData) ? test : skipping(sharedData));
