// npm run bench. docs/benchmarks.md has the method.
import { parseArgs } from 'node:util';

const SUITES = {
  parse: 'codec.js#parse',
  format: 'codec.js#format',
  stringify: 'codec.js#stringify',
  convert: 'codec.js#convert',
  parsers: 'codec.js#otherParsers',
  printing: 'codec.js#printing',
  crc: 'crc.js#crc',
  imports: 'transfers.js#imports',
  exports: 'transfers.js#exports',
  drivers: 'drivers.js#drivers',
  ingest: 'ingest.js#ingest',
  endurance: 'endurance.js#endurance',
  tunnel: 'transfers.js#tunnel',
  files: 'files.js#files',
  kernels: 'kernels.js#kernels',
  experiments: 'experiments.js#experiments',
  handles: 'kernels.js#handles',
  memory: 'memory.js#memory',
  widget: 'widget.js#widget',
};
const text = { type: 'string' };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rows: text, scale: text, rounds: text, cpu: { type: 'boolean' } },
});
for (const [flag, name] of Object.entries({ rows: 'ROWS', scale: 'SCALE', rounds: 'ROUNDS', cpu: 'BY_CPU' }))
  if (values[flag]) process.env[name] = values[flag];
const { startSuite } = await import('./harness/tables.js');
for (const name of positionals.length ? positionals : Object.keys(SUITES)) {
  const [file, suite] = SUITES[name].split('#');
  startSuite(name);
  await (await import(`./${file}`))[suite]();
}
