import { mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { root } from '../../scripts/tools.js';
import { install } from '../support/package.js';
import { packed } from '../support/runtimes.js';

function pinned(name) {
  const { version } = JSON.parse(readFileSync(join(root, 'node_modules', name, 'package.json'), 'utf8'));
  return `${name}@${version}`;
}

let project;

/** A user's project that has node-postgres too. The one that the other tests share must work without it. */
export function projectWithPg() {
  const folder = dirname(packed);
  const tarball = join(
    folder,
    readdirSync(folder).find((name) => name.endsWith('.tgz')),
  );
  const peers = ['pg', 'pg-copy-streams', '@types/pg', '@types/node'].map(pinned);
  project ??= install(join(mkdtempSync(join(folder, 'with-pg-')), 'project'), tarball, ...peers);
  return project;
}
