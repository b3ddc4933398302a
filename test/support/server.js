// Starts the one PostgreSQL that all the tests share.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startPostgres } from '../../scripts/postgres.js';
import { findOnPath } from '../../scripts/tools.js';

const ACCESS_RULES = `
host      all by_md5,in_a_page 127.0.0.1/32 md5
host      all by_password,by_neon,by_neon_pool 127.0.0.1/32 password
host      all by_trust    127.0.0.1/32 trust
hostssl   all only_tls    127.0.0.1/32 scram-sha-256
host      all only_tls    127.0.0.1/32 reject
hostssl   all never_tls   127.0.0.1/32 reject
host      all all         127.0.0.1/32 scram-sha-256
local     all all                      scram-sha-256
`;

function selfSigned(name, hash) {
  const folder = mkdtempSync(join(tmpdir(), 'pgcopy-cert-'));
  const subject = ['-subj', `/CN=${name}`, '-addext', `subjectAltName=DNS:${name}`];
  const key = ['-newkey', 'rsa:2048', '-nodes', '-keyout', 'key'];
  execFileSync('openssl', ['req', '-x509', ...key, hash, '-days', '2', '-out', 'cert', ...subject], {
    cwd: folder,
    stdio: 'pipe',
  });
  const read = (file) => readFileSync(join(folder, file), 'utf8');
  const pair = { cert: read('cert'), key: read('key') };
  rmSync(folder, { recursive: true });
  return pair;
}

export default async function setup(project) {
  const tls = findOnPath('openssl') && {
    server: selfSigned('localhost', '-sha384'),
    client: selfSigned('by_cert', '-sha256'),
  };
  const { stop, ...server } = await startPostgres({
    settings: { max_connections: 150, ...(tls && { ssl: 'on', ssl_ca_file: 'clients.crt' }) },
    files: {
      'pg_hba.conf': tls ? `hostssl all by_cert 127.0.0.1/32 cert${ACCESS_RULES}` : ACCESS_RULES,
      ...(tls && { 'server.crt': tls.server.cert, 'server.key': tls.server.key, 'clients.crt': tls.client.cert }),
    },
  });
  const banner = execFileSync(join(server.bin, 'postgres'), ['--version'], { encoding: 'utf8' });
  console.log(`Testing against ${banner}`);
  project.provide('server', { ...server, tls, version: Number(/\d+/.exec(banner)[0]) });
  return stop;
}
