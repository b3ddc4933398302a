// Installs, once for all the tests that need them, the packed package and the other runtimes.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runtimePrograms } from '../../scripts/runtime-programs.js';
import { installPacked } from './package.js';

function findPrograms() {
  try {
    return runtimePrograms();
  } catch (error) {
    // The tests that need them say so.
    console.error(error.message);
    return {};
  }
}

export default async function setup(project) {
  const folder = mkdtempSync(join(tmpdir(), 'pgcopy-test-'));
  project.provide('programs', findPrograms());
  project.provide('packed', await installPacked(folder));
  return () => rmSync(folder, { recursive: true, force: true });
}
