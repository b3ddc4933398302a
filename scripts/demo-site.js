import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'pg-copy-wasm';
import { createSite } from '../examples/upload-page/server.js';
import { startPostgres } from './postgres.js';
import { root } from './tools.js';

export const example = (name) => join(root, 'examples/upload-page', name);

/** The browser example, on a throwaway server that has its table. */
export async function startDemo(port = 0) {
  const server = await startPostgres();
  const db = await connect(server.url);
  await db.query(readFileSync(example('schema.sql'), 'utf8')).finally(() => db.close());
  const site = createSite(server.url).listen(port, '127.0.0.1');
  await once(site, 'listening');
  return {
    url: `http://127.0.0.1:${site.address().port}/`,
    database: server.url,
    async stop() {
      site.close().closeAllConnections();
      await server.stop();
    },
  };
}
