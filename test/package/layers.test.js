import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../../scripts/tools.js';

/** From the bottom up. Whatever is not listed (cli, pg, proxy, widget) is a front door, and stands on top. */
const LAYERS = [
  'base',
  'core',
  'schema',
  'input',
  'formats',
  'codec',
  'transport',
  'wire',
  'drivers',
  'transfer',
  'upload',
];

test('imports point down the layers, and only the transport and the front doors use Node', () => {
  const source = join(root, 'src');
  const heightOf = (path) =>
    [...LAYERS, relative(source, path).split(sep)[0]].indexOf(relative(source, path).split(sep)[0]);
  const files = readdirSync(source, { recursive: true }).filter((name) => name.endsWith('.ts'));
  const wrong = files.flatMap((name) => {
    const path = join(source, name);
    const imported = [...readFileSync(path, 'utf8').matchAll(/(?:from |import\()'([^']+)'/g)].map(
      ([, specifier]) => specifier,
    );
    const mayUseNode = heightOf(path) === LAYERS.length || name.includes('node');
    const isWrong = (specifier) =>
      specifier.endsWith('.js') && specifier.startsWith('.')
        ? heightOf(join(dirname(path), specifier)) > heightOf(path)
        : specifier.startsWith('node:') && !mayUseNode;
    return imported.filter(isWrong).map((specifier) => `${name}: ${specifier}`);
  });
  expect(files.length).toBeGreaterThan(LAYERS.length);
  expect(wrong).toEqual([]);
});
