import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { root } from '../../scripts/tools.js';

const notices = () => readFileSync(join(inject('packed'), 'node_modules/pg-copy-wasm/dist/NOTICES.txt'), 'utf8');

test('the notices have the licence of every library that the sources bundle', () => {
  const { dependencies, peerDependencies, devDependencies } = JSON.parse(readFileSync(join(root, 'package.json')));
  const sources = readdirSync(join(root, 'src'), { recursive: true })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => readFileSync(join(root, 'src', name), 'utf8'))
    .join('\n');
  const bundled = Object.keys(devDependencies).filter(
    (name) =>
      !(name in dependencies || name in peerDependencies) && RegExp(`(from |import\\()'${name}['/]`).test(sources),
  );
  expect(bundled).toContain('jschardet');
  // pg-protocol is a dependency, and its parser is bundled too.
  for (const name of [...bundled, 'pg-protocol'])
    expect(notices(), name).toContain(readFileSync(join(root, 'node_modules', name, 'LICENSE'), 'utf8').trim());
});

test.each([
  ['Brotli', /Google Inc[^=]+Apache License\s+Version 2\.0[^=]+END OF TERMS/],
  ['fflate and SnappyJS', /Arjun Barrett\s+SnappyJS[^=]+Permission is hereby granted/],
  ['zlib', /Jean-loup Gailly and Mark Adler[^=]+This notice may not be removed/],
  ['Emscripten', /Emscripten authors[^=]+Permission is hereby granted/],
  ['musl', /Rich Felker[^=]+Permission is hereby granted/],
  ['compiler-rt', /Apache License v2\.0 with LLVM Exceptions/],
])('and that of %s, which comes inside other code', (_, text) => expect(notices()).toMatch(text));
