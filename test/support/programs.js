import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export function tempFolder(onDone = onTestFinished) {
  const folder = mkdtempSync(join(tmpdir(), 'pgcopy-test-'));
  onDone(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The child, with `done`: a promise of its status and all that it wrote. */
export function start(command, args, { input, env, collect = true, ...options } = {}) {
  const child = spawn(command, args, { ...options, env: { ...process.env, ...env } });
  child.stdin.on('error', () => {});
  if (input !== null) child.stdin.end(input);
  const read = (stream) => (collect ? text(stream).catch(() => '') : '');
  const status = new Promise((resolve) => child.on('exit', (code, signal) => resolve(code ?? signal)));
  child.done = Promise.all([status, read(child.stdout), read(child.stderr)]).then(([code, stdout, stderr]) => ({
    status: code,
    stdout,
    stderr,
  }));
  return child;
}

/** Its standard output, or a throw with all that it said. */
export async function succeed(command, args, options) {
  const { status, stdout, stderr } = await start(command, args, options).done;
  if (status !== 0) throw new Error(`${command} ${args.join(' ')} ended with ${status}:\n${stdout}${stderr}`);
  return stdout;
}
