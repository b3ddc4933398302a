// The part of inspect that reads NDJSON.

import { problemError } from '../base/problem.js';
import { Warnings } from '../base/warnings.js';
import { Batch } from '../core/batch.js';
import { cellsOf } from '../formats/csv/sniff/sample.js';
import { JsonGuess } from '../formats/json/guess.js';
import {
  firstKeys,
  intakeOf,
  type NdjsonColumn,
  type NdjsonFile,
  ndjsonStyle,
  openNdjson,
  rowsByKey,
} from '../formats/json/reader.js';
import { Lookahead, SAMPLE_BYTES } from '../input/lookahead.js';
import { MAX_COLUMNS } from '../schema/columns.js';
import { styledColumn } from '../schema/styles.js';
import { keyMatcher, type Target } from '../schema/target.js';
import type { Findings, Job } from './inspect.js';
import { PREVIEW_ROWS, readPreview } from './preview.js';

/** A second view of the file, which leaves the first where it is. */
function fromTheStart(file: NdjsonFile): NdjsonFile {
  let seen = 0;
  const read = async () => {
    const { bytes } = await file.input.peek(Math.max(SAMPLE_BYTES, 2 * seen));
    const rest = bytes.subarray(seen);
    seen = bytes.length;
    return rest.length > 0 ? rest : null;
  };
  return { ...file, input: new Lookahead({ read }) };
}

async function sample({ owner, given }: Job, file: NdjsonFile, keys: readonly string[], warnings: Warnings) {
  const reader = rowsByKey(owner, file, warnings, new Map(keys.map((name) => [name, { name, intake: {} }])));
  const guesses = keys.map(() => new JsonGuess());
  const rows: (string | null)[][] = [];
  for (let seen = 0; seen < SAMPLE_BYTES; ) {
    const next = await reader.next();
    if (!next) break;
    seen += 1 + (next instanceof Batch ? next.textBytes : next.text.length);
    for (let row = 0; next instanceof Batch && row < next.rows; row++) rows.push(cellsOf(next, row));
  }
  for (const cells of rows) cells.forEach((cell, source) => void guesses[source]?.add(cell));
  reader.finish();
  return { rows, guesses: guesses.map((guess, source) => guess.result(reader.kindsIn(source), given)) };
}

async function tryTarget({ owner, given }: Job, file: NdjsonFile, keys: readonly string[], target: Target) {
  const placements = keys.map(keyMatcher(target));
  const matched = [...new Set(placements)].flatMap(
    (placement) => target.columns.find(({ name }) => name === placement) ?? [],
  );
  // Keys that mean one column share its cell, so that a line with both is found bad.
  const byName = new Map<unknown, NdjsonColumn>(
    matched.map(({ name, type }) => [name, { name, intake: intakeOf(type) }]),
  );
  const cells = new Map<string, NdjsonColumn>();
  keys.forEach((key, index) => {
    const cell = byName.get(placements[index]);
    if (cell) cells.set(key, cell);
  });
  const styled = matched.map(({ name, type }, source) => ({
    ...styledColumn(source, name, type, given),
    style: ndjsonStyle(type, given) ?? ({ kind: 'none' } as const),
  }));
  const { problems } = await readPreview(owner, rowsByKey(owner, file, new Warnings(), cells), styled);
  const match = {
    columns: placements.map((placement) => (typeof placement === 'string' ? placement : null)),
    errors: placements.flatMap((placement) =>
      placement && typeof placement !== 'string' ? problemError(placement) : [],
    ),
  };
  return { match, problems };
}

export async function inspectNdjson(job: Job): Promise<Findings> {
  const { bytes, given, maxRowBytes, target } = job;
  const warnings = new Warnings();
  const file = await openNdjson(bytes, given, maxRowBytes, warnings);
  const keys = (await firstKeys(file)).slice(0, MAX_COLUMNS);
  const { rows, guesses } = await sample(job, fromTheStart(file), keys, warnings);
  const { match, problems } = target ? await tryTarget(job, file, keys, target) : { match: undefined, problems: [] };
  const inspection = {
    dialect: { ...given, format: 'ndjson', encoding: file.text.encoding.label } as const,
    columns: guesses.map(({ type }, source) => ({ name: keys[source] as string, type })),
    preview: rows.slice(0, PREVIEW_ROWS),
    warnings: warnings.list(),
    questions: [],
  };
  return { inspection, match, problems };
}
