// npm run bench -- [SUITE…] prints the tables of docs/benchmarks.md.
import { cpus } from 'node:os';
import { crc, printing } from './codec.js';
import { files } from './files.js';
import { handles, kernels } from './kernels.js';
import { memory } from './memory.js';
import { transfers, tunnel } from './transfers.js';
import { widget } from './widget.js';

const SUITES = { transfers, tunnel, files, printing, crc, kernels, handles, memory, widget };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SUITES);

if (chosen.some((name) => !Object.hasOwn(SUITES, name))) {
  console.error(`The suites are: ${Object.keys(SUITES).join(', ')}`);
  process.exit(2);
}
console.log(`Node ${process.versions.node}, on ${cpus().length} cores of ${cpus()[0].model}`);
for (const name of chosen) await SUITES[name]();
