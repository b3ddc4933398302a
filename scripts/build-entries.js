// Entries that have no source file, and are made from another file's imports.
import { readFileSync } from 'node:fs';
import { transform } from 'esbuild';

const IMPORTS = /import \{([^}]+)\} from "([^"]+)"|import\("([^"]+)"\)/g;

/** What a TypeScript file imports or re-exports, apart from types. An `import()` has no `names`. */
export async function importsOf(path) {
  const { code } = await transform(readFileSync(path, 'utf8'), { loader: 'ts', format: 'esm' });
  return [...code.matchAll(IMPORTS)].map(([, names, from, whole]) => ({
    names: names?.replace(/ as \w+/g, ''),
    from: from ?? whole,
  }));
}

/** Rolldown's `input` and a plugin, for a map from each entry's name to its code. */
export function generatedEntries(entries) {
  const filter = { id: /^generated:/ };
  return {
    input: Object.fromEntries([...entries.keys()].map((name) => [name, `generated:${name}`])),
    plugin: {
      name: 'generated-entries',
      resolveId: { filter, handler: (id) => id },
      load: { filter, handler: (id) => entries.get(id.replace(filter.id, '')) },
    },
  };
}
