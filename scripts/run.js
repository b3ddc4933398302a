// What npm start, npm test and their like do first: install what is missing, and build.
// It imports nothing but Node, since on a fresh clone there is nothing else.
import { spawn } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { npm, root, run } from './tools.js';

const TASKS = {
  start: { build: ['--no-types'], args: ['scripts/round-trip.js'] },
  test: { build: ['--no-types'], args: ['node_modules/vitest/vitest.mjs', 'run'] },
  demo: { build: ['--no-types'], args: ['scripts/demo.js'] },
  screenshot: { build: ['--no-types'], args: ['scripts/screenshot.js'] },
  bench: { build: ['--no-types'], args: ['bench/main.js'] },
  fuzz: { args: ['scripts/fuzz.js'] },
};

const [name, ...rest] = process.argv.slice(2);
const task = TASKS[name];

const changedAt = (path) => (existsSync(join(root, path)) ? statSync(join(root, path)).mtimeMs : 0);
// npm writes its own record a moment before the lock file.
const stale = changedAt('node_modules/.package-lock.json') + 5000 < changedAt('package-lock.json');
if (stale || !changedAt('node_modules/vitest')) npm(['ci', '--ignore-scripts', '--include=dev'], { cwd: root });
if (task.build) run(process.execPath, ['scripts/build.js', ...task.build], { cwd: root });

// Whoever names some tests wants them run, long or not.
if (name === 'test' && rest.some((given) => /^(\.\/)?test\b/.test(given))) process.env.TESTS = 'all';

const child = spawn(process.execPath, [...task.args, ...rest], { cwd: root, stdio: 'inherit' });
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
child.on('exit', (status) => process.exit(status ?? 130));
