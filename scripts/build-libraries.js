// The heavy libraries are built once, and the ES module builds all import them from there. They lie in dist/web so that
// a page needs no other folder. The CommonJS build keeps its own copy, since Jest cannot load an ES module.
import { readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { generatedEntries, importsOf } from './build-entries.js';
import { root } from './tools.js';

const LIBRARIES = /^(jschardet|numfmt|hyparquet(-compressors|-writer)?|@uwdata\/flechette|@zip\.js\/zip\.js)(\/|$)/;
const SOURCES = join(root, 'src');

/** Each source file gets a file with just what it imports, so that a reader does not load a writer's code. */
const entryFor = (source) => relative(SOURCES, source).replace(/\.ts$/, '').replace(/[\\/]/g, '-');

const exportsFor = async (source) =>
  (await importsOf(source))
    .filter(({ from }) => LIBRARIES.test(from))
    .map(({ names, from }) => `export ${names ? `{${names}}` : '*'} from '${from}';`)
    .join('\n');

/** The `input` and the plugin with which Rolldown builds the libraries. */
export async function libraryEntries() {
  const sources = readdirSync(SOURCES, { recursive: true })
    .filter((name) => /(?<!\.d)\.ts$/.test(name))
    .map((name) => join(SOURCES, name));
  const all = await Promise.all(sources.map(async (source) => [entryFor(source), await exportsFor(source)]));
  return generatedEntries(new Map(all.filter(([, contents]) => contents)));
}

/** `web` is the path to dist/web from the build's chunks, which is where all code that loads on first use lies. */
export const sharedLibraries = (web) => ({
  name: 'shared-libraries',
  resolveId: {
    filter: { id: LIBRARIES },
    handler: (_, importer) => ({
      id: `${web}/libraries/${entryFor(importer)}.js`,
      external: 'absolute',
      moduleSideEffects: false,
    }),
  },
});
