// Installs, once for all the tests that need them, the packed package, the other runtimes and the other drivers.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runtimePrograms } from '../../scripts/runtime-programs.js';
import { stackModules } from '../../scripts/stack-packages.js';
import { installPacked } from './package.js';

function tryToInstall(install) {
  try {
    return install();
  } catch (error) {
    // The tests that need them say so.
    console.error(error.message);
    return undefined;
  }
}

export default async function setup(project) {
  const folder = mkdtempSync(join(tmpdir(), 'pgcopy-test-'));
  project.provide('programs', tryToInstall(runtimePrograms) ?? {});
  project.provide('stacks', tryToInstall(stackModules));
  project.provide('packed', await installPacked(folder));
  return () => rmSync(folder, { recursive: true, force: true });
}
