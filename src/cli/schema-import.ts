// How `pgcopy import` loads a folder that `pgcopy export --schema` wrote.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { isOtherFormat } from '../formats/file-dialect.js';
import type { ImportFileOptions } from '../transfer/import/options.js';
import type { TransactionHooks } from '../transfer/import/run.js';
import { UsageError } from './flags.js';
import { type SourceFile, spelled } from './import-sources.js';
import { MANIFEST, readManifest } from './manifest.js';
import { say } from './messages.js';

export interface ExportedSchema {
  all: SourceFile[];
  several: true;
  procedure: TransactionHooks;
}

/** `undefined` unless the command's only argument is such a folder. */
export async function exportedSchema(
  [folder = '', ...more]: readonly string[],
  flags: { schema?: string | undefined; 'fire-triggers'?: boolean | undefined },
  options: ImportFileOptions,
): Promise<ExportedSchema | undefined> {
  const manifest = more.length === 0 ? await readManifest(folder) : undefined;
  if (!manifest) {
    if (flags['fire-triggers']) throw new UsageError('--fire-triggers goes with a folder from export --schema');
    return undefined;
  }
  const { complete, schema, dialect, tables } = manifest;
  if (!complete) throw new Error(`the export into ${folder} did not finish: export the schema again`);
  const listed = new Set([MANIFEST, ...tables.map(({ file }) => file)]);
  const others = (await readdir(folder)).filter((name) => !listed.has(name) && !name.startsWith('.'));
  if (others.length > 0) say(`warning: not loaded, since the export did not write them: ${others.join(', ')}`);

  const { allowsEmpty, Restore } = await import('../transfer/import/restore.js');
  const allowEmpty = allowsEmpty(
    options,
    tables.some(({ rows }) => rows > 0),
  );
  const all = tables.map(({ name, file, columns }) => ({
    path: join(folder, file),
    label: join(folder, file),
    table: `${spelled(flags.schema ?? schema)}.${spelled(name)}`,
    // COPY's formats go by position, and the target may have its columns in another order.
    options: { dialect, allowEmpty, columns: options.columns ?? (isOtherFormat(dialect.format) ? undefined : columns) },
  }));
  const restore = new Restore(flags['fire-triggers']);
  const procedure: TransactionHooks = {
    arrange: (...all) => restore.arrange(...all),
    finish(imports) {
      const changed = tables.find(({ bytes, crc32c }, at) => {
        const result = imports[at]?.result;
        return result?.bytes !== bytes || result.crc32c !== crc32c;
      });
      if (!changed) return restore.finish(imports);
      throw new Error(
        `${join(folder, changed.file)} is not the file that was exported: to load the folder as it is, remove ${MANIFEST}`,
      );
    },
  };
  return { all, several: true, procedure };
}
