// The file that says which files of a folder are an exported schema, and which table each is for.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { FileDialect } from '../formats/file-dialect.js';

export const MANIFEST = 'pgcopy.manifest';

export interface ExportedTable {
  name: string;
  file: string;
  columns: string[];
  rows: number;
  bytes: number;
  crc32c: number;
}

export interface Manifest {
  version: 1;
  /** False while one export's files are replacing another's. */
  complete: boolean;
  schema: string;
  /** The dialect that reads the files back as they were written. */
  dialect: FileDialect;
  tables: ExportedTable[];
}

/** A manifest is untrusted, and the files that it names are read and deleted. So no name may lead out of the folder. */
const isInFolder = (file: unknown) => typeof file === 'string' && /^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/u.test(file);

function parse(text: string): Manifest | undefined {
  try {
    const manifest: Manifest = JSON.parse(text);
    const isTable = ({ name, file, columns }: ExportedTable) =>
      typeof name === 'string' && isInFolder(file) && Array.isArray(columns);
    const isValid = manifest.version === 1 && typeof manifest.schema === 'string' && manifest.dialect.format;
    return isValid && manifest.tables.every(isTable) ? manifest : undefined;
  } catch {
    return undefined;
  }
}

/** `undefined` if the folder has none, or is no folder. */
export async function readManifest(folder: string): Promise<Manifest | undefined> {
  const path = join(folder, MANIFEST);
  const text = await readFile(path, 'utf8').catch((error) =>
    ['ENOENT', 'ENOTDIR', 'ENAMETOOLONG'].includes(error.code) ? undefined : Promise.reject(error),
  );
  if (text === undefined) return undefined;
  const manifest = parse(text);
  if (!manifest) throw new Error(`${path} is damaged, or is of a later version of pgcopy`);
  return manifest;
}

/** Returns a function that gives each table a name of its own, which every file system takes, even one that ignores case. */
export function fileNamer(ending: string): (table: string) => string {
  const taken = new Set<string>();
  const folded = (name: string) => name.normalize('NFKC').toUpperCase().toLowerCase();
  return (table) => {
    // Windows keeps some names for devices.
    const plain = table.replace(/[^\p{L}\p{N}_]/gu, '_').replace(/^(con|prn|aux|nul|com\d|lpt\d)$/i, '$&_');
    let name = plain;
    for (let count = 2; taken.has(folded(name)); count++) name = `${plain}-${count}`;
    taken.add(folded(name));
    return `${name}.${ending}`;
  };
}
