import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A path in the folder that the run's processes share. The process that made the folder removes it. */
export function scratchPath(name) {
  if (!process.env.BENCH_FOLDER) {
    const folder = mkdtempSync(join(tmpdir(), 'pgcopy-bench-'));
    // The server reads some of the files, and may be another user.
    chmodSync(folder, 0o755);
    process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
    process.env.BENCH_FOLDER = folder;
  }
  return join(process.env.BENCH_FOLDER, name);
}
