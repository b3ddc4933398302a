// Runs a contestant in a process of its own, so that no other shapes its heap or its compiled code.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { watchPeak } from './resident.js';

const CHILD = fileURLToPath(new URL('child.js', import.meta.url));

/**
 * `name` is a function of bench/contestants/`module`.js. It takes `setup`, and returns the `run(checking)` to be timed.
 * The memory is the rise of the first run's peak over the process that has loaded its input.
 */
export function apart(module, name, setup, command = [process.execPath]) {
  let child, lines, ended;
  async function answer() {
    const { value, done } = await lines.next();
    if (done) throw new Error(`the process of ${module}.${name} ended early, with ${await ended}`);
    return JSON.parse(value);
  }
  return {
    selfTimed: true,
    async open() {
      const [program, ...flags] = command;
      child = spawn(program, [...flags, CHILD, JSON.stringify({ module, name, setup })], {
        stdio: ['pipe', 'pipe', 'inherit'],
      });
      ended = once(child, 'exit');
      lines = createInterface(child.stdout)[Symbol.asyncIterator]();
      await answer();
    },
    async run(checking) {
      const rise = watchPeak(child.pid);
      child.stdin.write(`${checking}\n`);
      return { ...(await answer()), memory: rise() };
    },
    async close() {
      child?.kill();
      await ended;
    },
  };
}
