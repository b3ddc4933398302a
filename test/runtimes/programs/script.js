import process from 'node:process';
import { conform } from './conformance.js';

console.log(JSON.stringify(await conform(JSON.parse(process.argv[2]))));
