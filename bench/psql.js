// psql as a contestant. Like the others, it is timed from an open connection.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { wholeProcess } from './harness/fresh.js';
import { bytesIn, HAS_PROC } from './harness/resident.js';

export const NO_PSQL = 'this PostgreSQL has no psql. Set PG_BIN to one that has.';

const execute = promisify(execFile);
const showStatus = '\\! cat /proc/$PPID/status';

export const psqlRuns = ({ psql, url }, command) => ({
  selfTimed: true,
  async run(checking) {
    const commands = ['\\timing on', ...(checking && HAS_PROC ? [showStatus, command, showStatus] : [command])];
    const args = ['-Xq', '-vON_ERROR_STOP=1', url, ...commands.flatMap((one) => ['-c', one])];
    const { stdout } = await execute(psql, args, { env: { ...process.env, LC_ALL: 'C' } });
    const [, before, after] = stdout.split(/^Name:/m);
    const [, ms] = /^Time: ([\d.]+) ms/m.exec(stdout);
    return { ms: Number(ms), memory: bytesIn(after, 'VmHWM') - bytesIn(before, 'VmRSS') };
  },
});

export const psqlImports = (bench, path) => psqlRuns(bench, `\\copy t from '${path}' (format csv, header)`);

/** This one's time includes the start of both. */
export const psqlPiped = ({ psql, url }, from, into) => ({
  run: () => execute('sh', ['-c', '"$0" -Xq "$1" -c "$2" | "$0" -Xq "$1" -c "$3"', psql, url, from, into]),
});

/** Against a cold script, psql too is timed from its start to its exit. */
export const psqlProcess = ({ psql, url }, ...commands) =>
  wholeProcess(psql, ['-Xq1', '-vON_ERROR_STOP=1', url, ...commands.flatMap((command) => ['-c', command])]);
