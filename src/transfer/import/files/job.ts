// Makes one import job of several files.

import { invalidOption } from '../../../base/error.js';
import { checkFileDialect } from '../../../formats/file-dialect.js';
import { isIterable } from '../../../input/source.js';
import type { TableName } from '../../sql.js';
import type { ImportFileOptions, Reject, Skip } from '../options.js';
import type { CallersJob } from '../run.js';
import type { NamedSources } from './named-source.js';
import { Places } from './places.js';
import { FileQueue } from './queue.js';
import { type FileFacts, FilesSource } from './source.js';

export interface FilesJob extends CallersJob {
  /** How many files it has begun to read. */
  readonly opened: number;
}

export interface FilesHooks {
  /** False where folders in a name mean nothing. */
  hasPartitions?: boolean;
  /** Called when a file has been read. Both hooks get the file's index, since two files may have the same name. */
  onFile?(index: number, facts: FileFacts): void;
  /** The rejects that follow are that file's. */
  onRejectsOf?(index: number, header: string): void;
}

/** The files as one source. The callbacks and the errors get each row's file, and its line there. */
export function filesJob(
  table: TableName,
  files: NamedSources,
  options: ImportFileOptions,
  hooks: FilesHooks = {},
): FilesJob {
  if (!isIterable(files)) throw invalidOption('files must be an iterable of { name, source }');
  const { onReject, onSkip, onHeader, onProgress } = options;
  const queue = new FileQueue(files);
  const places = new Places();
  let source: FilesSource | undefined;
  /**
   * The files' headers, kept because a reject may come after its file is closed. Each entry applies until the next
   * entry's index.
   */
  const headers: { index: number; text: string }[] = [];
  let ended = 0;
  let lastRejected = -1;

  function onFile(facts: FileFacts): void {
    const isWanted = options.onError === 'reject' || (!!onHeader && ended === 0);
    if (isWanted && facts.header !== headers.at(-1)?.text) headers.push({ index: ended, text: facts.header });
    hooks.onFile?.(ended, facts);
    ended++;
  }

  async function reject(row: Reject): Promise<void> {
    const { index = lastRejected, file } = places.find(row.line) ?? {};
    if (index !== lastRejected) {
      lastRejected = index;
      const text = index < ended ? headers.findLast((header) => header.index <= index)?.text : source?.fileHeader;
      hooks.onRejectsOf?.(index, text ?? '');
      await onHeader?.(text ?? '', file);
    }
    await onReject?.(places.own(row));
  }

  const isClean = () => source?.isFinished && lastRejected < 0;

  const skip = ({ replaced, ...row }: Skip) =>
    onSkip?.({ ...places.own(row), ...(replaced && { replaced: places.own(replaced) }) });

  return {
    table,
    options: {
      ...options,
      onReject: (onReject || onHeader) && reject,
      onSkip: onSkip && skip,
      // The import calls this before the first reject, or else at the end. `reject` handles the first case.
      onHeader: onHeader && (() => isClean() && onHeader(headers[0]?.text ?? '')),
      onProgress:
        onProgress &&
        ((progress) => onProgress({ ...(source?.name !== undefined && { file: source.name }), ...progress })),
    },
    openSource(context) {
      checkFileDialect(options.dialect ?? {});
      const { hasPartitions = true } = hooks;
      source = new FilesSource(context, { options, queue, places, hasPartitions, onFile });
      return source;
    },
    explain: (error) => places.explain(error),
    closeIfUnread: () => queue.close(),
    get opened() {
      return source?.opened ?? 0;
    },
  };
}
