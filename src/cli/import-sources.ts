// Turns the arguments of `pgcopy import` into a list of files, each with its table. They are either files, folders or
// URLs for one table, or one folder or zip archive whose files are named after their tables.
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { ignore } from '../base/async.js';
import type { ImportFileOptions } from '../transfer/import/options.js';
import { identifier } from '../transfer/sql.js';
import type { Input } from './files.js';
import { UsageError } from './flags.js';
import { DATA_ENDING, filesBeneath, isDataFile } from './folders.js';
import { isUrl } from './http.js';

export interface SourceFile {
  path: string;
  table: string;
  /** For messages. A URL may hold a secret. */
  label: string;
  /** For a file in a zip archive, which `path` cannot open. */
  input?: Input;
  /** Whether folders such as region=north in the label fill columns. */
  hasPartitions?: boolean;
  /** These win over the flags'. */
  options?: ImportFileOptions;
}

interface Setup {
  schema: string | undefined;
  rejects: string | undefined;
  signal: AbortSignal;
  open(path: string, label: string): Promise<Input>;
}

const labelOf = (path: string) =>
  isUrl(path) && URL.canParse(path) ? new URL(path).host + new URL(path).pathname : path;

const isFolder = async (path: string) => !isUrl(path) && !!(await stat(path).catch(ignore))?.isDirectory();

/** In quotes only where SQL needs them. */
export const spelled = (name: string): string => (/^[a-z_][a-z\d_]*$/.test(name) ? name : identifier(name));

function inSchema(table: string, schema: string | undefined): string {
  if (schema === undefined) return table;
  if (table.replace(/"[^"]*"/g, '').includes('.'))
    throw new UsageError(`give --schema or a schema in ${table}, not both`);
  return `${spelled(schema)}.${table}`;
}

/** sales.orders.csv is for the table sales.orders, unless --schema names another. A name that SQL could not spell bare is taken as it is. */
function tableFor(fileName: string, schema: string | undefined): string {
  const name = fileName.replace(DATA_ENDING, '');
  if (!/^[a-z_]\w*(\.[a-z_]\w*)?$/i.test(name)) return inSchema(identifier(name), schema);
  return schema === undefined ? name : inSchema(name.replace(/.*\./, ''), schema);
}

/** Spark writes a table as a folder with a name such as orders.parquet. */
async function tablesIn(folder: string, { schema, rejects }: Setup): Promise<SourceFile[]> {
  const all: SourceFile[][] = [];
  for (const name of (await readdir(folder)).filter(isDataFile).sort()) {
    const path = join(folder, name);
    const table = tableFor(name, schema);
    const hasPartitions = await isFolder(path);
    const paths = hasPartitions ? await filesBeneath(path, rejects) : [path];
    all.push(paths.map((one) => ({ path: one, label: one, table, hasPartitions })));
  }
  return all.flat();
}

/** An archive often wraps its files in a folder. So a file's own name is its table's, unless it is a part of one. */
async function tablesInZip(path: string, { schema, signal, open }: Setup): Promise<SourceFile[]> {
  const label = labelOf(path);
  const files = await (await import('./zip-folder.js')).filesInZip(await open(path, label), label, signal);
  return files.map(({ name, input }) => {
    const parts = name.split('/');
    const named = parts.find(
      (part, at) => DATA_ENDING.test(part) || (parts[at + 1]?.match(/=/) && at + 2 < parts.length),
    ) as string;
    const hasPartitions = named !== parts.at(-1);
    return { path, label: `${label}/${name}`, table: tableFor(named, schema), input, hasPartitions };
  });
}

function someOf<T>(files: T[], place: string): T[] {
  if (files.length === 0) throw new UsageError(`${place} has no data file`);
  return files;
}

export async function listSourceFiles(
  args: readonly string[],
  setup: Setup,
): Promise<{ all: SourceFile[]; several: boolean }> {
  const paths = args.slice(0, -1);
  const last = args.at(-1) as string;
  if (setup.schema === '') throw new UsageError('--schema needs a name');
  if (paths.length === 0) {
    // A feed's address need not have an ending.
    const isZip = /\.zip$/i.test(labelOf(last)) || (isUrl(last) && !DATA_ENDING.test(labelOf(last)));
    const find = (await isFolder(last)) ? tablesIn : isZip ? tablesInZip : undefined;
    if (!find) throw new UsageError(/[\\/]$/.test(last) ? `there is no folder ${labelOf(last)}` : 'TABLE is missing');
    return { all: someOf(await find(last, setup), labelOf(last)), several: true };
  }
  // A pattern such as *.csv with no table after it would else make its last file one.
  if (DATA_ENDING.test(last) && (await stat(last).catch(ignore))) throw new UsageError('TABLE is missing');
  const folders = await Promise.all(paths.map(isFolder));
  const table = inSchema(last, setup.schema);
  const listed = paths.map(async (path, at) =>
    folders[at] ? someOf(await filesBeneath(path, setup.rejects), path) : path,
  );
  const files = (await Promise.all(listed)).flat();
  if (files.filter((path) => path === '-').length > 1) throw new UsageError('standard input can be read only once');
  const all = files.map((path) => ({ path, table, label: labelOf(path), hasPartitions: true }));
  return { all, several: all.length > 1 || folders.includes(true) };
}
