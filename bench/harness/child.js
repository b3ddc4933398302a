// The other end of apart.js: one line of JSON answers each line that asks for a run.
import { readFileSync } from 'node:fs';
import process from 'node:process';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const RELEASE_MS = 50;

const { module, name, setup } = JSON.parse(process.argv[2]);
const contestants = await import(`../contestants/${module}.js`);
const run = await contestants[name](setup, (path) => readFileSync(path));

// The garbage of loading the input would otherwise pass for idle memory, and hide as much of the run's.
if (!globalThis.gc) setFlagsFromString('--expose-gc');
(globalThis.gc ?? runInNewContext('gc'))();
await setTimeout(RELEASE_MS);
console.log('{}');

for await (const line of createInterface({ input: process.stdin })) {
  const [cpuBefore, started] = [process.cpuUsage(), performance.now()];
  const output = await run(JSON.parse(line));
  const [ms, { user, system }] = [performance.now() - started, process.cpuUsage(cpuBefore)];
  console.log(JSON.stringify({ ms, cpuMs: (user + system) / 1000, output }));
}
process.exit();
