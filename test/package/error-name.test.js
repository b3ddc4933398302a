// The package is minified, and a console prints an error with its class's name.
import { execFileSync } from 'node:child_process';
import { expect, inject, test } from 'vitest';

test.each([
  ['module', "import * as copy from 'pg-copy-wasm';"],
  ['commonjs', "const copy = require('pg-copy-wasm');"],
])('an error is printed as CopyError (%s)', (type, load) => {
  const program = `${load} copy.importRows({}, 't', []).catch((error) => console.log(error.constructor.name, error));`;
  const flags = ['--no-experimental-require-module', `--input-type=${type}`];
  const output = execFileSync(process.execPath, [...flags, '-e', program], { cwd: inject('packed'), encoding: 'utf8' });
  expect(output).toMatch(/^CopyError CopyError: /);
});
