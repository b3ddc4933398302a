// The files that `pgcopy import` loads into a table as one source, and what it reports of each.
import { CopyError } from '../base/error.js';
import { describeProblem, errorIn, errorInFile } from '../base/problem.js';
import type { FileDialect } from '../formats/file-dialect.js';
import { partitionsOf } from '../transfer/import/files/partitions.js';
import type { FileFacts } from '../transfer/import/files/source.js';
import { fileJob } from '../transfer/import/import.js';
import type { ImportFileOptions, ImportResult, Reject } from '../transfer/import/options.js';
import type { ImportJob } from '../transfer/import/run.js';
import type { Input } from './files.js';
import type { SourceFile } from './import-sources.js';
import type { RejectsFile } from './rejects.js';

export interface GroupFile extends SourceFile {
  open(): Promise<Input>;
  size: number | undefined;
  rejects: RejectsFile;
  facts?: Omit<FileFacts, 'header'>;
  dialect?: FileDialect;
}

export const partitionsIn = ({ hasPartitions, label }: SourceFile): Map<string, string | null> =>
  hasPartitions ? partitionsOf(label) : new Map();

async function plainJob(file: GroupFile, options: ImportFileOptions, isNamed: boolean): Promise<ImportJob> {
  const job = fileJob(file.table, (await file.open()).source, {
    ...options,
    onProgress: (progress) => options.onProgress?.(isNamed ? { file: file.label, ...progress } : progress),
    onHeader: (header) => file.rejects.begin(header),
    onReject: (reject) => file.rejects.add(reject),
    onDialect: (found) => (file.dialect = found),
  });
  return isNamed ? { ...job, explain: (error) => errorIn(file.label, error) } : job;
}

function tooManyRejects({ label }: GroupFile, most: number, { line, column, value, code, message: reason }: Reject) {
  const next = describeProblem({ code, line, column, reason });
  const message = `there are more bad rows than maxRejects, which is ${most}. The next is on ${next}`;
  return errorInFile(label, new CopyError(message, { code: 'TOO_MANY_REJECTS', line, column, value }));
}

/** `isNamed` is for a command of several files. */
export async function groupJob(
  files: readonly GroupFile[],
  shared: ImportFileOptions,
  isNamed: boolean,
): Promise<ImportJob> {
  const first = files[0] as GroupFile;
  const isSized = files.every(({ size }) => size !== undefined);
  const totalBytes = isSized ? files.reduce((sum, { size = 0 }) => sum + size, 0) : undefined;
  const options = { ...shared, totalBytes, ...first.options };
  if (files.length === 1 && options.fileColumn === undefined && partitionsIn(first).size === 0)
    return plainJob(first, options, isNamed);

  const { filesJob } = await import('../transfer/import/files/job.js');
  const sources = files.map(({ label: name, open }) => ({ name, source: async () => (await open()).source }));
  const { maxRejects = Infinity } = options;
  let current = first;
  function onReject(reject: Reject): Promise<void> {
    // The flag's limit is for each file.
    if (current.rejects.count >= maxRejects) throw tooManyRejects(current, maxRejects, reject);
    return current.rejects.add(reject);
  }
  return filesJob(
    first.table,
    sources,
    { ...options, maxRejects: maxRejects * files.length + 1, onReject },
    {
      hasPartitions: files.some(({ hasPartitions }) => hasPartitions),
      onRejectsOf(index, header) {
        current = files[index] as GroupFile;
        current.rejects.begin(header);
      },
      onFile(index, { header, ...facts }) {
        const file = files[index] as GroupFile;
        file.facts = facts;
        file.dialect = facts.dialect;
        file.rejects.begin(header);
      },
    },
  );
}

/** For --json. The server counts the files together, so where it updated or skipped rows, they share one entry. */
export function resultsByFile(files: readonly GroupFile[], result: ImportResult): object[] {
  const { label, table } = files[0] as GroupFile;
  if (files.length === 1) return [{ file: label, table, ...result }];
  if (result.updated + result.skipped > 0) return [{ files: files.map((file) => file.label), table, ...result }];
  return files.map(({ label: file, facts, rejects: { count: rejected } }, at) => {
    const { read, bytes, crc32c, warnings: own } = facts as FileFacts;
    const isLast = at === files.length - 1;
    const isOurs = (warning: ImportResult['warnings'][number]) =>
      (warning.file === undefined ? isLast : warning.file === file) && !own.some(({ code }) => code === warning.code);
    const warnings = [...own, ...result.warnings.filter(isOurs)];
    const deleted = isLast ? result.deleted : 0;
    return { file, table, ...result, read, loaded: read - rejected, rejected, deleted, bytes, crc32c, warnings };
  });
}
