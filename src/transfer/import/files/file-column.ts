// `fileColumn` for `importFile`, whose source must then know its own name.
import { invalidOption } from '../../../base/error.js';
import type { BinarySource } from '../../../input/source.js';
import type { TableName } from '../../sql.js';
import type { ImportFileOptions } from '../options.js';
import type { CallersJob } from '../run.js';
import { filesJob } from './job.js';

/** The name of a File, a file stream or a Response. A URL's query is dropped, since it may hold a secret. */
export function nameOfSource(source: BinarySource): string | undefined {
  const { name, path, url } = Object(source) as Record<string, unknown>;
  const address = typeof url === 'string' ? url.replace(/[?#].*/s, '') : undefined;
  return [name, path, address].find((one): one is string => typeof one === 'string' && one !== '');
}

export function namedFileJob(table: TableName, source: BinarySource, options: ImportFileOptions): CallersJob {
  const name = nameOfSource(source);
  const totalBytes = options.totalBytes ?? (source instanceof Blob ? source.size : undefined);
  const job = filesJob(table, [{ name: name ?? '', source }], { ...options, totalBytes }, { hasPartitions: false });
  if (name !== undefined) return job;
  job.closeIfUnread();
  throw invalidOption('fileColumn needs a source that has a name', 'Use importFiles, and give it { name, source }.');
}
