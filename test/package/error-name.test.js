// The package is minified, and a console prints an error with its class's name.
import { execFileSync } from 'node:child_process';
import { expect, inject, test } from 'vitest';

const AS_OLDER_NODE = process.features.require_module ? ['--no-experimental-require-module'] : [];

test.each([
  ['module', "import * as copy from 'pg-copy-wasm';"],
  ['commonjs', "const copy = require('pg-copy-wasm');"],
])('an error is printed as CopyError (%s)', (type, load) => {
  const program = `${load} copy.importRows({}, 't', []).catch((error) => console.log(error.constructor.name, error));`;
  const flags = [...AS_OLDER_NODE, `--input-type=${type}`];
  const output = execFileSync(process.execPath, [...flags, '-e', program], { cwd: inject('packed'), encoding: 'utf8' });
  expect(output).toMatch(/^CopyError CopyError: /);
});
