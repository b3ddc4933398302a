import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { freePort } from '../../scripts/postgres.js';
import { CopyError, connect } from '../../src/index.ts';
import { failure } from '../support/bytes.js';
import { server, useDatabase } from '../support/database.js';
import { tempFolder } from '../support/programs.js';
import { testWith } from '../support/tools.js';

const pg = useDatabase();
const PASSWORD = 'p@ss/w:rd+?%';
const urlOf = (user, query = '', host = '127.0.0.1', password = PASSWORD) =>
  `postgres://${user}:${encodeURIComponent(password)}@${host}:${server.port}/${pg.name}?${query}`;
const first = async (db, sql) => (await db.query(sql)).rows[0][0];
const whoIs = async (url, options) => first(await pg.connect(options, url), 'SELECT current_user');
const isEncrypted = async (url, options) =>
  first(await pg.connect(options, url), 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()');

function tempFile(content, mode = 0o600) {
  const folder = tempFolder();
  writeFileSync(join(folder, 'file'), content, { mode });
  return join(folder, 'file');
}

/** A server that is not PostgreSQL, or is a broken one. */
async function fakeServer(onConnection) {
  const sockets = [];
  const fake = createServer((socket) => {
    sockets.push(socket.on('error', () => {}));
    onConnection(socket);
  }).listen(0, '127.0.0.1');
  await once(fake, 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    fake.close();
  });
  return `postgres://me:secret@127.0.0.1:${fake.address().port}/db`;
}

beforeAll(async () => {
  const roles = ['by_scram', 'by_password', 'by_trust', 'by_cert', 'only_tls', 'never_tls'];
  await pg.sql(`${roles.map((role) => `CREATE ROLE ${role} LOGIN PASSWORD '${PASSWORD}';`).join('')}
    SET password_encryption = 'md5'; CREATE ROLE by_md5 LOGIN PASSWORD '${PASSWORD}'; RESET ALL`);
});
afterEach(() => vi.unstubAllEnvs());

describe('authentication', () => {
  test.each(['by_scram', 'by_md5', 'by_password', 'by_trust'])('%s', async (user) => {
    expect(await whoIs(urlOf(user, 'sslmode=disable'))).toBe(user);
  });

  test.each(['by_scram', 'by_md5', 'by_password'])(
    'a wrong password for %s is named, and never shown',
    async (user) => {
      const error = await failure(connect(urlOf(user, '', '127.0.0.1', 'hunter2')));
      expect(error).toBeInstanceOf(CopyError);
      expect(error).toMatchObject({ code: '28P01', message: expect.stringContaining('password') });
      expect(inspect(error, { depth: 9, showHidden: true })).not.toContain('hunter2');
    },
  );

  test.each(['Ⅸ ﬁ\u00a0é', 'e\u0301\u00ad', 'ﬁ😀', 'ﬁ\u0007', 'אﬁב'])(
    'the password %j is prepared as the server prepares it',
    async (password) => {
      await pg.sql(`DROP ROLE IF EXISTS prepared; CREATE ROLE prepared LOGIN PASSWORD '${password}'`);
      expect(await whoIs(urlOf('prepared', '', '127.0.0.1', password))).toBe('prepared');
    },
  );

  test('the password may come from a function or a password file', async () => {
    const url = `postgres://by_scram@127.0.0.1:${server.port}/${pg.name}`;
    expect(await whoIs(url, { password: async () => PASSWORD })).toBe('by_scram');
    const line = `other:*:*:*:no\n127.0.0.1:*:*:by_scram:${PASSWORD.replace(':', '\\:')}\n`;
    expect(await whoIs(`${url}?passfile=${tempFile(line)}`)).toBe('by_scram');
    expect(await failure(connect(`${url}?passfile=${tempFile(line, 0o644)}`))).toMatchObject({ code: '28P01' });
  });

  test('require_auth refuses a weaker method', async () => {
    expect(await whoIs(urlOf('by_scram', 'require_auth=scram-sha-256'))).toBe('by_scram');
    for (const [user, allowed] of [
      ['by_password', 'scram-sha-256'],
      ['by_trust', 'md5,password'],
      ['by_md5', '!md5'],
    ]) {
      expect(await failure(connect(urlOf(user, `require_auth=${allowed}`)))).toMatchObject({ code: '28000' });
    }
  });

  test('a server that skips its half of SCRAM is not trusted', async () => {
    const request = (code, text = '') =>
      Buffer.concat([Buffer.of(82, 0, 0, 0, 8 + text.length, 0, 0, 0, code), Buffer.from(text)]);
    const replies = [request(10, 'SCRAM-SHA-256\0\0'), Buffer.concat([request(0), Buffer.from('Z\0\0\0\x05I')])];
    const url = await fakeServer((socket) => socket.on('data', () => socket.write(replies.shift())));
    expect((await failure(connect(`${url}?sslmode=disable`))).message).toMatch(/without proving/);
  });
});

describe('TLS', () => {
  const tlsTest = testWith('openssl', server.tls);

  tlsTest('is preferred, with channel binding, and given up only where sslmode allows', async () => {
    expect(await isEncrypted(urlOf('by_scram', 'channel_binding=require'))).toBe('t');
    expect(await isEncrypted(urlOf('by_scram', 'sslmode=allow'))).toBe('f');
    expect(await isEncrypted(urlOf('only_tls', 'sslmode=allow'))).toBe('t');
    expect(await isEncrypted(urlOf('never_tls'))).toBe('f');
    for (const url of [
      urlOf('never_tls', 'sslmode=require'),
      urlOf('by_scram', 'sslmode=disable&channel_binding=require'),
      urlOf('by_password', 'channel_binding=require'),
    ]) {
      expect(await failure(connect(url))).toMatchObject({ code: '28000' });
    }
  });

  tlsTest('a ca turns verification on', async () => {
    const [ca, stranger] = [server.tls.server.cert, server.tls.client.cert];
    expect(await isEncrypted(urlOf('by_scram'), { tls: { ca, servername: 'localhost' } })).toBe('t');
    expect(await isEncrypted(urlOf('by_scram', `sslmode=verify-ca&sslrootcert=${tempFile(ca)}`))).toBe('t');
    expect(
      await isEncrypted(urlOf('by_scram', 'sslmode=verify-full&hostaddr=127.0.0.1', 'localhost'), { tls: { ca } }),
    ).toBe('t');
    for (const [query, tls] of [
      ['', { ca }],
      ['', { ca: stranger, servername: 'localhost' }],
      ['sslmode=verify-full'],
      [`sslmode=require&sslrootcert=${tempFile(stranger)}`],
    ]) {
      expect(await failure(connect(urlOf('by_scram', query), { tls }))).toMatchObject({
        code: '08001',
        message: expect.stringMatching(/cert/),
      });
    }
  });

  tlsTest('a client certificate logs in', async () => {
    expect(await whoIs(urlOf('by_cert'), { tls: server.tls.client })).toBe('by_cert');
  });

  tlsTest('carries a cancel', async () => {
    const db = await pg.connect({}, urlOf('only_tls', 'sslmode=require'));
    expect((await failure(db.query('SELECT pg_sleep(600)', [], { signal: AbortSignal.timeout(20) }))).name).toBe(
      'TimeoutError',
    );
    expect(await first(db, 'SELECT 1')).toBe('1');
  });

  test.each([
    ['refuses it', 'N', /does not accept TLS/],
    ['sends more than its yes', 'SR\0\0\0\x08\0\0\0\0', /did not answer as PostgreSQL/],
  ])('sslmode=require fails when the server %s', async (_, reply, pattern) => {
    const url = await fakeServer((socket) => socket.once('data', () => socket.write(reply)));
    expect((await failure(connect(`${url}?sslmode=require`))).message).toMatch(pattern);
  });

  test.each(['sslmode=verify-ca', 'gssencmode=require', 'requirepeer=postgres', 'sslrootcert=/no/such/file'])(
    '%s is an error where it cannot be honoured',
    async (query) => {
      expect(await failure(connect(urlOf('by_scram', query)))).toMatchObject({ code: 'UNSUPPORTED_SETTING' });
    },
  );
});

describe('the URL', () => {
  test('may name a Unix socket, either way', async () => {
    for (const url of [
      urlOf('by_scram', `host=${server.socketFolder}`, ''),
      urlOf('by_scram', '', encodeURIComponent(server.socketFolder)),
    ]) {
      expect(await first(await pg.connect({}, url), 'SELECT inet_server_addr()')).toBe(null);
    }
  });

  test("passes on libpq's parameters, and ignores others", async () => {
    const db = await pg.connect(
      {},
      urlOf('by_scram', 'application_name=a+b@c&options=-c%20work_mem%3D7MB&pgbouncer=true'),
    );
    expect(await first(db, "SELECT current_setting('application_name') || current_setting('work_mem')")).toBe(
      'a+b@c7MB',
    );
  });

  test('may list several servers', async () => {
    const url = urlOf('by_scram', 'target_session_attrs=read-write', `127.0.0.1:${await freePort()},127.0.0.1`);
    expect(await whoIs(url)).toBe('by_scram');
    expect((await failure(connect(urlOf('by_scram', 'target_session_attrs=standby')))).message).toMatch(
      /target_session_attrs/,
    );
  });

  test('gives way to DATABASE_URL, and that to the PG variables', async () => {
    const variables = {
      PGHOST: '127.0.0.1',
      PGPORT: server.port,
      PGUSER: 'by_md5',
      PGPASSWORD: PASSWORD,
      PGDATABASE: pg.name,
    };
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, String(value));
    const who = async () => {
      const db = await connect();
      return first(db, 'SELECT current_user').finally(() => db.close());
    };
    expect(await who()).toBe('by_md5');
    vi.stubEnv('DATABASE_URL', urlOf('by_scram'));
    expect(await who()).toBe('by_scram');
  });

  test.each([
    'mysql://me:hunter2@host/db',
    'postgres://me:hunter2/x@host/db',
    'postgres://me:12/hunter2@host/db',
    'postgres://me:hunter2%@host/db',
    'postgres://me:hunter2@host:99999/db',
  ])('%s is refused without being shown', async (url) => {
    const error = await failure(connect(url));
    expect(error.code).toBe('INVALID_OPTION');
    expect(inspect(error)).not.toContain('hunter2');
  });
});

describe('a connection that cannot be made', () => {
  test('names the address, or the missing database', async () => {
    const port = await freePort();
    expect(await failure(connect(`postgres://me@127.0.0.1:${port}/db`))).toMatchObject({
      code: '08001',
      message: expect.stringContaining(`127.0.0.1:${port}`),
    });
    expect(await failure(connect(urlOf('by_scram', 'dbname=missing')))).toMatchObject({ code: '3D000' });
  });

  test('says so if the peer speaks another protocol', async () => {
    const url = await fakeServer((socket) => socket.write('HTTP/1.1 400 Bad Request\r\n\r\n'));
    for (const mode of ['disable', 'prefer'])
      expect((await failure(connect(`${url}?sslmode=${mode}`))).message).toMatch(/PostgreSQL/);
  });

  test.each(['disable', 'prefer'])('gives up on a silent peer, with sslmode=%s', async (mode) => {
    const url = `${await fakeServer(() => {})}?sslmode=${mode}`;
    expect((await failure(connect(`${url}&connect_timeout=0.05`))).message).toMatch(/no answer/);
    expect((await failure(connect(url, { signal: AbortSignal.timeout(20) }))).name).toBe('TimeoutError');
  });
});
