import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './tools.js';

export const WARNINGS = ['-std=gnu11', '-Wall', '-Wextra', '-Werror'];

/** The C files of both modules, from the project's root, in an order that every machine agrees on. */
export function allSources() {
  return readdirSync(join(root, 'wasm'), { recursive: true })
    .map((path) => `wasm/${path.replaceAll('\\', '/')}`)
    .filter((path) => path.endsWith('.c') && !path.startsWith('wasm/test/'))
    .sort();
}

export const coreSources = () => allSources().filter((path) => !path.startsWith('wasm/formats/'));

/** The second module has its own copy of the kernels that it calls. The linker drops the rest. */
export const formatsSources = () => allSources().filter((path) => /^wasm\/(formats\/|types\/|base|utf8)/.test(path));
