import * as copy from 'pg-copy-wasm';
import { conform } from './conformance.js';

function conformInWorker(setup) {
  const worker = new Worker('/web-worker.js', { type: 'module' });
  worker.postMessage(setup);
  return new Promise((resolve) => worker.addEventListener('message', ({ data }) => resolve(data)));
}

Object.assign(globalThis, { copy, conform, conformInWorker });
