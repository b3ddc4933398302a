import fc from 'fast-check';
import { afterEach, expect } from 'vitest';
import { coreStats } from '../../src/index.ts';

// SEED and RUNS let a property be tried harder than the suite has time for.
const { SEED = 20261225, RUNS = process.env.TESTS === 'all' ? 100 : 20 } = process.env;
fc.configureGlobal({ seed: Number(SEED), numRuns: Number(RUNS) });

// No setting of the developer's may reach the tests' connections.
for (const name of Object.keys(process.env))
  if (/^PG[A-Z]|^DATABASE_URL$/.test(name) && name !== 'PGCOPY_TOOLS') delete process.env[name];

afterEach(() => {
  expect(coreStats().handles, 'handles left in the core').toBe(0);
});
