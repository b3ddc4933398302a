import { afterAll, beforeAll } from 'vitest';
import { startPostgres } from '../../scripts/postgres.js';
import { connect } from '../../src/index.ts';
import { server as shared } from '../support/database.js';

/** A server for one test file. It may be crashed, and it spares thousands of connections their SCRAM. */
export function useStage() {
  const stage = {};
  let server;
  beforeAll(async () => {
    server = await startPostgres({
      bin: shared.bin,
      settings: { max_connections: 400, autovacuum: 'off', jit: 'off' },
      files: { 'pg_hba.conf': 'host all all 127.0.0.1/32 trust\n' },
    });
    Object.assign(stage, { port: server.port, url: `${server.url}?sslmode=disable` });
    stage.admin = await connect(stage.url);
    await stage.admin.query('CREATE TABLE earlier_work (name text)');
  });
  afterAll(async () => {
    await stage.admin?.close();
    await server?.stop();
  });
  return stage;
}
