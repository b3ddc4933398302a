// A step stands between a source's reader and the load. It changes cells, or takes bad rows out.
//
//   source ── emptyAsDefault ── transform ── filter ── validate ── load
import type { Problem } from '../../../base/problem.js';
import { type BadRow, isBad, type Part, type TableReader } from '../../../formats/table.js';

/** Each slice that a step yields is valid until the next is asked for. */
export type Step = (part: Part) => Iterator<Part | BadRow> | AsyncIterator<Part | BadRow>;

export function withStep(source: TableReader, step: Step): TableReader {
  let slices: ReturnType<Step> | undefined;
  return {
    schema: source.schema,
    chooseTypes: (fields, columnStats) => source.chooseTypes(fields, columnStats),
    async next() {
      for (;;) {
        const slice = await slices?.next();
        if (slice && !slice.done) return slice.value;
        const next = await source.next();
        if (!next || isBad(next)) return next;
        slices = step(next);
      }
    },
  };
}

export const sliceOf = (part: Part, from: number, to: number): Part => ({ ...part, batch: part.batch.slice(from, to) });

export function badRowOf(whole: Part, row: number, problem: Problem, unfinished: readonly string[]): BadRow {
  const part = sliceOf(whole, row, row + 1);
  const origins = part.origins(part.batch, true);
  return { problem: { ...problem, line: origins.line(0) }, text: origins.text(0), cells: { part, unfinished } };
}
