// Runs the built program, in a new folder for each test.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach } from 'vitest';
import { root } from '../../scripts/tools.js';
import { start, tempFolder } from './programs.js';

export const program = join(root, 'dist/node/cli/main.js');

/** `pg` is the default database. */
export function usePgcopy(pg) {
  let cwd;
  beforeEach(() => {
    cwd = tempFolder();
  });
  const launch = (args, input) =>
    start(process.execPath, [program, ...args], { cwd, input, env: { DATABASE_URL: pg.url } });
  return {
    folder: () => cwd,
    launch,
    pgcopy: (line, input) => launch(Array.isArray(line) ? line : line.split(' ').filter(Boolean), input).done,
    write: (name, content) => writeFileSync(join(cwd, name), content),
    read: (name) => readFileSync(join(cwd, name), 'utf8'),
  };
}
