import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { WARNINGS } from '../../scripts/c-sources.js';
import { root } from '../../scripts/tools.js';
import { testWith } from '../support/tools.js';

const compiler = process.env.CC ?? 'cc';
const SANITIZERS = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all'];
const program = join(root, 'build/sanitized');
mkdirSync(join(root, 'build'), { recursive: true });
const probe = spawnSync(compiler, [...SANITIZERS, '-xc', '-', '-o', program], { input: 'int main(void) {}' });

testWith('a C compiler with AddressSanitizer and UBSan', probe.status === 0)(
  'the checksum and the handle table are clean under the sanitizers',
  () => {
    const sources = ['base', 'crc32c', 'handles', 'test/crc_and_handles'].map((name) => `wasm/${name}.c`);
    execFileSync(compiler, [...WARNINGS, ...SANITIZERS, '-O1', '-g', ...sources, '-o', program], { cwd: root });
    const rounds = String(3 * Number(process.env.RUNS ?? 100));
    const { stdout, stderr } = spawnSync(program, [rounds], { encoding: 'utf8' });
    expect(stderr).toBe('');
    expect(stdout).toBe(`${rounds} rounds\n`);
  },
);
