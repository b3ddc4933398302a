// psql as a contestant. Its time includes its start.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { bytesIn, HAS_PROC } from './harness/resident.js';

export const NO_PSQL = 'this PostgreSQL has no psql. Set PG_BIN to one that has.';

const execute = promisify(execFile);
const showStatus = '\\! cat /proc/$PPID/status';

export const psqlRuns = ({ psql, url }, command) => ({
  selfTimed: true,
  async run(checking) {
    const commands = checking && HAS_PROC ? [showStatus, command, showStatus] : [command];
    const started = performance.now();
    const { stdout } = await execute(psql, [
      '-Xq',
      '-vON_ERROR_STOP=1',
      url,
      ...commands.flatMap((one) => ['-c', one]),
    ]);
    const [, before, after] = stdout.split(/^Name:/m);
    return { ms: performance.now() - started, memory: bytesIn(after, 'VmHWM') - bytesIn(before, 'VmRSS') };
  },
});

export const psqlImports = (bench, path) => psqlRuns(bench, `\\copy t from '${path}' (format csv, header)`);

export const psqlPiped = ({ psql, url }, from, into) => ({
  run: () => execute('sh', ['-c', '"$0" -Xq "$1" -c "$2" | "$0" -Xq "$1" -c "$3"', psql, url, from, into]),
});
