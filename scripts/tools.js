// Fetches the programs that the scripts need into a cache outside the project.
import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

export function run(command, args, options = {}) {
  execFileSync(command, args, { stdio: ['ignore', 2, 2], ...options });
}

export function npm(args, options = {}) {
  run('npm', [...args, '--no-audit', '--no-fund'], { shell: process.platform === 'win32', ...options });
}

export function findOnPath(program) {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, program)).find((path) => existsSync(path));
}

/** Not under the home folder: when root runs the tests, another user must run the server. */
function cacheFolder() {
  if (process.env.PGCOPY_TOOLS) return process.env.PGCOPY_TOOLS;
  const user = process.getuid?.() ?? 0;
  const folder = join(existsSync('/var/tmp') ? '/var/tmp' : tmpdir(), `pg-copy-wasm-${user}`);
  mkdirSync(folder, { recursive: true, mode: 0o755 });
  if (lstatSync(folder).uid !== user) {
    throw new Error(`${folder} belongs to another user. Set PGCOPY_TOOLS to a folder of your own.`);
  }
  return folder;
}

/** Returns the tool's folder, after calling `install(folder)` unless an earlier call finished. */
export function cached(name, install) {
  const folder = join(cacheFolder(), name);
  const marker = join(folder, '.installed');
  if (!existsSync(marker)) {
    console.error(`Installing ${name} in ${folder}`);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    install(folder);
    writeFileSync(marker, '');
  }
  return folder;
}

function micromamba() {
  const installed = findOnPath('micromamba');
  if (installed) return installed;
  throw new Error('This needs micromamba on PATH: see https://mamba.readthedocs.io');
}

export function condaInstall(prefix, packages) {
  run(micromamba(), ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', '--override-channels', ...packages]);
}
