// A user's project that has the packed package, and the drivers and ORMs that it adapts.
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, inject } from 'vitest';
import { linkStacks } from '../../scripts/stack-packages.js';
import { createTunnel } from '../../src/proxy/index.ts';
import { server } from './database.js';
import { asUser, packed } from './runtimes.js';
import { testWith } from './tools.js';

export const stacks = inject('stacks');
export const testWithStacks = testWith('the drivers and ORMs', stacks);

/** A copy of one of the project's folders, or an empty one. */
export const withStacks = (path) => linkStacks(stacks, path ? asUser(path) : mkdtempSync(join(packed, 'user-')));

/** The variables by which a program finds the database. Neon's driver takes our tunnel for Neon's proxy. */
export function useStackVariables(pg) {
  const variables = {};
  let tunnel;
  beforeAll(async () => {
    tunnel = await createTunnel({ allow: [`127.0.0.1:${server.port}`] }).listen(0);
    // As on Neon, the password is sent in the clear, before it is asked for.
    await pg.sql("CREATE ROLE by_neon_pool LOGIN SUPERUSER PASSWORD 'secret'").catch((error) => {
      // Another file has made it.
      if (error.code !== '42710' && error.code !== '23505') throw error;
    });
    const NEON_URL = pg.url.replace(/\/\/.*@/, '//by_neon_pool:secret@');
    Object.assign(variables, { DATABASE_URL: pg.url, NEON_URL, TUNNEL: tunnel.url });
  });
  afterAll(() => tunnel.close());
  return variables;
}
