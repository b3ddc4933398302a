// Runs one throwaway server for as long as its parent keeps the channel between them open. However
// the parent ends, even by SIGKILL, the server is stopped and its files are removed.
import { execFileSync, spawn } from 'node:child_process';
import { appendFileSync, chownSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const { bin, port, password, settings, files } = JSON.parse(process.argv[2]);
const folder = mkdtempSync(join(tmpdir(), 'pgcopy-'));
const data = join(folder, 'data');
let child;
let leaving = false;

/** The server refuses to run as root. */
function account() {
  if (process.getuid?.() !== 0) return {};
  const name = /^postgres:/m.test(readFileSync('/etc/passwd', 'utf8')) ? 'postgres' : 'nobody';
  const id = (flag) => Number(execFileSync('id', [flag, name], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

function leave() {
  leaving = true;
  // To a server, SIGQUIT means: stop every backend now.
  if (child?.kill('SIGQUIT')) return;
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  process.exit();
}

const { uid, gid } = account();

function write(path, content) {
  writeFileSync(path, content, { mode: 0o600 });
  if (uid !== undefined) chownSync(path, uid, gid);
}

function start(program, args, onOutput) {
  const env = { PATH: process.env.PATH, LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH ?? '', LC_ALL: 'C' };
  const started = spawn(join(bin, program), args, { uid, gid, cwd: folder, env, stdio: ['ignore', 'ignore', 'pipe'] });
  child = started;
  let log = '';
  started.stderr.on('data', (text) => {
    log = (log + text).slice(-4000);
    onOutput?.(log);
  });
  return new Promise((resolve) => {
    started.on('error', (error) => resolve({ failed: true, log: error.message }));
    started.on('close', (status) => resolve({ failed: status !== 0, log }));
  }).finally(() => {
    child = undefined;
  });
}

function tell(message) {
  if (process.connected) process.send(message, () => {});
}

process.on('disconnect', leave);
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, leave);
if (uid !== undefined) chownSync(folder, uid, gid);
write(join(folder, 'password'), password);
const options = [
  '-U',
  'postgres',
  '--pwfile=password',
  '-A',
  'scram-sha-256',
  '-E',
  'UTF8',
  '--no-locale',
  '--no-sync',
];
let outcome = await start('initdb', ['-D', data, ...options]);

if (!outcome.failed && !leaving) {
  for (const [name, content] of Object.entries(files)) write(join(data, name), content);
  const all = { port, listen_addresses: '127.0.0.1', unix_socket_directories: folder, ...settings };
  appendFileSync(
    join(data, 'postgresql.conf'),
    Object.entries(all)
      .map(([name, value]) => `${name} = '${value}'\n`)
      .join(''),
  );
  let told = false;
  outcome = await start('postgres', ['-D', data], (log) => {
    if (told || !log.includes('ready to accept connections')) return;
    told = true;
    tell({ socketFolder: folder });
  });
}
tell({ error: outcome.log });
leave();
