// Runs one import or check (a dry run), and collects its progress, its bad rows and its skipped rows.
import type { ImportResult, Skip } from '../transfer/import/options.js';
import type { Progress } from '../transfer/options.js';
import type { UploadSettings } from './api.js';
import { type BadRow, BadRows } from './bad-rows.js';
import type { Corrections } from './corrections.js';
import { send, watched } from './destination.js';
import { type Reading, withLead } from './reading.js';
import type { Review } from './review.js';
import { type SkippedRow, skippedRow } from './skipped.js';
import { addSuggestions } from './suggestions.js';

export interface Sending {
  name: 'sending';
  dryRun: boolean;
  startedAt: number;
  /** When anything was last seen to move. */
  movedAt: number;
  progress: Progress;
}

export interface Done {
  name: 'done';
  dryRun: boolean;
  result: ImportResult;
  review: Review;
  /** The corrections that the file was sent with. */
  corrections: Corrections;
  badRows: BadRows;
  /** The bad rows for which the page had no room, without their text. */
  overflow: BadRow[];
  /** The first of the rows that were skipped. */
  skipped: SkippedRow[];
  /** Which page of the bad rows is shown. */
  page: number;
}

export interface RunJob {
  settings: UploadSettings;
  corrections: Corrections;
  step: Sending;
  onError: 'stop' | 'reject';
  signal: AbortSignal;
  onProgress(progress: Progress): void;
}

const PROGRESS_EVERY_MS = 100;
const SHOWN_SKIPPED = 100;

export function sendingStep(dryRun: boolean, totalBytes: number): Sending {
  const now = performance.now();
  return {
    name: 'sending',
    dryRun,
    startedAt: now,
    movedAt: now,
    progress: { bytes: 0, totalBytes, rows: 0, rejected: 0 },
  };
}

/** Typed rows have no size that is known beforehand, so `ofFile` then says how much of the file has been read. */
function progressListener(
  { step, onProgress }: RunJob,
  ofFile: Pick<Progress, 'bytes' | 'totalBytes'>,
): (progress: Progress) => void {
  let shownAt = -Infinity;
  return (reported) => {
    const progress = reported.totalBytes === undefined ? { ...reported, ...ofFile } : reported;
    const now = performance.now();
    const before = step.progress;
    if (progress.bytes > before.bytes || progress.rows > before.rows) step.movedAt = now;
    // The rate is that of the sending, and not of what came before it.
    if (before.bytes === 0 && progress.bytes === 0) step.startedAt = now;
    step.progress = progress;
    if (now - shownAt < PROGRESS_EVERY_MS && progress.bytes !== progress.totalBytes) return;
    shownAt = now;
    onProgress(progress);
  };
}

export async function run(review: Review, job: RunJob): Promise<Done> {
  const { settings, corrections, step, onError, signal } = job;
  const { file, context } = review;
  const { columns, terms } = context.destination;
  const { values } = corrections;
  const read = review.reading as Reading;
  const reading = values ? { ...read, importDialect: { ...read.importDialect, values } } : read;
  const badRows = new BadRows(reading, columns);
  const overflow: BadRow[] = [];
  const ofFile = { bytes: 0, totalBytes: file.size };
  const skipped: Done['skipped'] = [];
  const options = {
    // The grant's own fields are not a caller's to send.
    dialect: Object.fromEntries(
      Object.entries(reading.importDialect).filter(([name]) => !Object.hasOwn(terms.dialect, name)),
    ),
    columns: withLead(reading.lead, reading.targets),
    zone: reading.zone,
    // A check is for finding every problem.
    onError: step.dryRun ? 'reject' : onError,
    dryRun: step.dryRun,
    signal,
    onReject: (reject: Parameters<BadRows['add']>[0]) =>
      void (badRows.add(reject) || overflow.push({ ...reject, text: '', value: '' })),
    onSkip: (skip: Skip) => void (skipped.length < SHOWN_SKIPPED && skipped.push(skippedRow(badRows, skip))),
    onProgress: progressListener(job, ofFile),
  } as const;
  const source = watched(file, (bytes) => {
    ofFile.bytes = Math.min(ofFile.bytes + bytes, file.size);
    step.movedAt = performance.now();
    if (step.progress.bytes === 0) step.startedAt = step.movedAt;
  });
  let result: ImportResult;
  if (reading.mark || corrections.only || corrections.lines.size > 0) {
    const { typedRowsOf } = await import('./sent-rows.js');
    result = await send(settings, await typedRowsOf(source, review, corrections, signal), options);
  } else result = await send(settings, source, { ...options, totalBytes: file.size });
  if (!step.dryRun && !terms.replaces) badRows.unknown.forgetGoodRows();
  if (step.dryRun || result.rejected > 0) await addSuggestions(settings, badRows);
  return { name: 'done', dryRun: step.dryRun, result, review, corrections, badRows, overflow, skipped, page: 0 };
}

/** After a check nothing is stored yet, and an import that replaces the stored rows must have all of them again. */
export const needsWholeFile = ({ dryRun, review }: Done): boolean =>
  dryRun || !!review.context.destination.terms.replaces;

export const canCorrect = (done: Done): boolean => done.badRows.isComplete || needsWholeFile(done);

/** Whether the person has changed something, in this round or an earlier one, that is not stored yet. */
export function hasUnstoredWork({ dryRun, badRows, corrections: { lines, values } }: Done): boolean {
  if (badRows.isTouched) return true;
  return dryRun ? lines.size > 0 || !!values : badRows.rows.some(({ line }) => lines.has(line));
}
