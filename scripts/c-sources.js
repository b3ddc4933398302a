import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './tools.js';

export const WARNINGS = ['-std=gnu11', '-Wall', '-Wextra', '-Werror'];

/** The core's C files, from the project's root, in an order that every machine agrees on. */
export function coreSources() {
  return readdirSync(join(root, 'wasm'), { recursive: true })
    .map((path) => `wasm/${path.replaceAll('\\', '/')}`)
    .filter((path) => path.endsWith('.c') && !path.startsWith('wasm/test/'))
    .sort();
}
