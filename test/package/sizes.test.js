import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { measureSizes } from '../../scripts/sizes.js';

test('the core and the browser bundles are no larger than recorded', async () => {
  const sizes = await measureSizes(join(inject('packed'), 'node_modules/pg-copy-wasm'));
  const advice = 'if the growth is worth it, run: npm run build && node scripts/sizes.js --record';
  for (const { name, bytes, recorded } of sizes) expect.soft(bytes, `${name}: ${advice}`).toBeLessThanOrEqual(recorded);
});
