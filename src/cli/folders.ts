// Which of the files in a folder or a zip archive hold data.
import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { ignore } from '../base/async.js';

/**
 * Includes workbook formats that cannot be read, so that they fail. To skip one would silently leave its table stale.
 */
export const DATA_ENDING =
  /\.((csv|tsv|txt|json|jsonl|ndjson|xls[xmb]?|ods|parquet|arrows?|feather)(\.(gz|zst|zip))?|gz|zst|zip)$/i;
/** Hadoop and Hive give their files no ending. And a part that cannot be read, such as ORC, must fail the import too. */
const PART = /^(part-(\w-)?\d|\d{6}_\d)|\.(orc|avro)$/;
/** Hidden files, Excel's lock files, notes, and the markers of a job. Other names may begin with _, as tables do. */
const NO_DATA =
  /^(\.|~\$|readme\b|licen[cs]e\b|_(success|started|committed|(common_)?metadata|manifest)(\b|_))|\.crc$/i;
/** These formats keep deleted rows in their files. */
const TABLE_LOG = /^(_delta_log|\.hoodie)$|\.metadata\.json$/;

export const isDataFile = (name: string): boolean => DATA_ENDING.test(name) && !NO_DATA.test(name);

/** Such as _temporary and __MACOSX. A partition's key may begin with _. */
export const isSkippedFolder = (folder: string): boolean => /^(\.(?!\.?$)|_[^=]*$)/.test(folder);

/** At any depth, by name. A folder that links lead to is read once. `leftOut` is the folder of the rejects. */
export async function filesBeneath(top: string, leftOut: string | undefined): Promise<string[]> {
  const files: string[] = [];
  const linked = [top];
  const seen = new Set([leftOut && (await realpath(leftOut).catch(ignore))]);
  seen.delete(await realpath(top));
  async function visit(folder: string): Promise<void> {
    const real = await realpath(folder);
    if (seen.has(real)) return;
    seen.add(real);
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      const { name } = entry;
      const path = join(folder, entry.name);
      if (TABLE_LOG.test(name))
        throw new Error(`${path} shows a Delta, Iceberg or Hudi table, whose files also hold deleted rows`);
      const isLinked = entry.isSymbolicLink() && !!(await stat(path).catch(ignore))?.isDirectory();
      if (!isLinked && !entry.isDirectory()) {
        if (isDataFile(name) || (PART.test(name) && !NO_DATA.test(name))) files.push(path);
      } else if (isSkippedFolder(name)) continue;
      // A link to a folder above would bring in all that lies beside this one.
      else if (isLinked && !join(real, '/').startsWith(join(await realpath(path), '/'))) linked.push(path);
      else if (!isLinked) await visit(path);
    }
  }
  // Links come last, so that a file goes by its own path where it has one.
  for (const folder of linked) await visit(folder);
  return files.sort();
}
