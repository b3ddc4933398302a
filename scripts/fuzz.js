// npm run fuzz -- [TARGET…] [--seconds N | --runs N] [--seed N]
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { FORMAT_SEEDS } from '../wasm/test/format-seeds.js';
import { SEEDS } from '../wasm/test/seeds.js';
import { fuzzTwin } from '../wasm/test/twin.js';
import { fuzzNative } from './fuzz-native.js';

const TARGETS = [...Object.keys(SEEDS), ...Object.keys(FORMAT_SEEDS), 'twin'];
const DEFAULT_SECONDS = 60;

function refuse(problem) {
  console.error(`${problem}\nUsage: npm run fuzz -- [${TARGETS.join('|')}]… [--seconds N | --runs N] [--seed N]`);
  process.exit(2);
}

function readArguments() {
  const number = { type: 'string' };
  try {
    return parseArgs({ allowPositionals: true, options: { seconds: number, runs: number, seed: number } });
  } catch (error) {
    return refuse(error.message);
  }
}

const { values, positionals } = readArguments();
for (const name of positionals) if (!TARGETS.includes(name)) refuse(`There is no target "${name}".`);
const [seconds, runs, seed] = ['seconds', 'runs', 'seed'].map((name) => {
  if (values[name] !== undefined && !/^[1-9]\d{0,8}$/.test(values[name])) refuse(`--${name} takes a positive integer.`);
  return values[name] && Number(values[name]);
});
const options = {
  seconds: seconds ?? (runs ? undefined : DEFAULT_SECONDS),
  runs,
  seed: seed ?? randomInt(1, 1e9),
  repeatable: seed !== undefined,
};

for (const target of positionals.length ? positionals : TARGETS) {
  console.log(`Fuzzing ${target}, with seed ${options.seed}`);
  const clean = target === 'twin' ? fuzzTwin(options) : fuzzNative(target, options);
  console.log(`${target}: ${clean ? 'nothing found' : 'FAILED'}`);
  if (!clean) process.exitCode = 1;
}
