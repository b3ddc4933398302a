// Saves the key of every row of a sync's source, good or bad. A key that cannot be read ends the import, since the stored
// row that it means would be deleted.
import { concatBytes, encodeText, viewOf } from '../../../base/bytes.js';
import { CopyError } from '../../../base/error.js';
import { describeProblem, type Problem } from '../../../base/problem.js';
import { linesOnly } from '../../../formats/origins.js';
import type { BadRow } from '../../../formats/table.js';
import { identifier } from '../../sql.js';
import { query as run } from '../context.js';
import { constantColumns, type FilledColumn } from '../layout.js';
import type { Key } from '../stage/constraints.js';
import { joinStoredSql, keyedSql, Query } from '../stage/query.js';
import type { Rows } from '../stage/rows.js';
import type { SavedKeys } from '../stage/saved-keys.js';
import { Segment, type Tools } from '../stage/segment.js';
import { Stage } from '../stage/stage.js';
import { type Source, stagedPiece } from '../stage/staged-piece.js';
import type { Target } from '../stage/target.js';
import { CellTexts } from '../steps/cell-texts.js';

export function unreadableKey(problem: Problem, hint = 'Correct that row.'): CopyError {
  const { line, column, value } = problem;
  const message = `deleteMissing cannot tell which stored row a bad row means. On ${describeProblem(problem)}`;
  return new CopyError(message, { code: 'UNREADABLE_KEY', line, column, value, hint });
}

/** A row that was refused before it came to the stage, and the text of its key. */
export interface BadKey {
  problem: Problem;
  columns: FilledColumn[];
  texts: (string | null)[];
}

/** A row of binary COPY that has a row's number and then these texts. */
function stagedRow(texts: readonly (string | null)[]): Uint8Array {
  const fields = [new Uint8Array(4), ...texts.map((text) => (text === null ? null : encodeText(text)))];
  const row = new Uint8Array(fields.reduce((size, field) => size + 4 + (field?.length ?? 0), 2));
  viewOf(row).setInt16(0, fields.length);
  let at = 2;
  for (const field of fields) {
    viewOf(row).setInt32(at, field?.length ?? -1);
    row.set(field ?? [], at + 4);
    at += 4 + (field?.length ?? 0);
  }
  return row;
}

export class SourceKeys {
  /** The first bad row that matches no stored row, although a trigger might have given it the key of one. */
  unmatched: Problem | undefined;
  readonly #target: Target;
  readonly #keys: SavedKeys;
  readonly #place: number;
  readonly #tools: Tools;
  /** The columns that the saved ones are, or are generated from. */
  readonly #names: string[];
  readonly #texts: CellTexts;
  #bad: BadKey[] = [];

  /** `place` is the source's among those of its sync. */
  constructor(target: Target, keys: SavedKeys, place: number, tools: Tools) {
    this.#target = target;
    this.#keys = keys;
    this.#place = place;
    this.#tools = tools;
    this.#names = target.inputsOf(keys.names).map(({ name }) => name);
    this.#texts = new CellTexts(target.context.owner, ({ fields }) =>
      fields.filter(({ name }) => this.#names.includes(name)),
    );
  }

  addBad({ problem, cells }: BadRow): void {
    const target = this.#target;
    if (!cells || cells.unfinished.some((name) => this.#names.includes(name))) throw unreadableKey(problem);
    const { fields, rows } = this.#texts.read(cells.part);
    const has = fields.map(({ cell }) => !cells.part.batch.lacks(0, cell));
    const constants = constantColumns(target.table, target.context.options).filter(({ column }) =>
      this.#names.includes(column.name),
    );
    const columns = [
      ...fields.filter((_, at) => has[at]).map(({ name, cell }) => ({ column: target.column(name), source: cell })),
      ...constants,
    ];
    if (!rows[0] || target.identifying.some((name) => !columns.some(({ column }) => column.name === name)))
      throw unreadableKey(problem);
    const texts = [...rows[0].filter((_, at) => has[at]), ...constants.map(({ source }) => source.constant)];
    this.#bad.push({ problem, columns, texts });
  }

  takeBad(): BadKey[] {
    return this.#bad.splice(0);
  }

  /** A stage of its own for each set of columns. */
  *#stagesOf(bad: readonly BadKey[], source: Source): Generator<[Stage, BadKey[]]> {
    const groups = new Map<string, BadKey[]>();
    for (const one of bad) {
      const names = JSON.stringify(one.columns.map(({ column }) => column.name));
      if (!groups.get(names)?.push(one)) groups.set(names, [one]);
    }
    for (const group of groups.values()) {
      const stage = new Stage(this.#target);
      const rows = group.map(({ texts }) => stagedRow(texts));
      const rowEnds = new Uint32Array(rows.length);
      rows.forEach((row, at) => void rowEnds.set([(rowEnds[at - 1] ?? 0) + row.length], at));
      const layout = { columns: (group[0] as BadKey).columns, binary: false };
      const origins = linesOnly((row) => group[row]?.problem.line ?? 0);
      stage.add(
        stagedPiece(this.#target, source, {
          layout,
          wire: 'text',
          bytes: concatBytes(rows),
          rows: rows.length,
          rowEnds,
          origins,
        }),
      );
      yield [stage, group];
    }
  }

  async #save({ stage, unreadable }: Segment, isNeeded: boolean): Promise<void> {
    const problem = this.#names.flatMap((name) => unreadable.get(name) ?? [])[0];
    if (problem) throw unreadableKey(problem);
    if (!isNeeded || stage.count === 0) return;
    const query = new Query(stage);
    await this.#keys.addFrom(query, query.proposed(stage.all, this.#keys.names), this.#place);
  }

  /**
   * Fails if a bad row has NULL in a required column of the key, since its stored row is then unknown. Also sets
   * `unmatched`.
   */
  async #check(stage: Stage, rows: Rows, problemOf: (n: number) => Problem): Promise<void> {
    const target = this.#target;
    const key = target.arbiter as Key;
    const query = new Query(stage);
    const required = this.#keys.names.filter(
      (name) => target.column(name).notNull && target.identifying.includes(name),
    );
    if (rows.length === 0 || (required.length === 0 && !target.mayChangeKey)) return;
    const first = (test: string) => `pg_catalog.min(${query.n}) FILTER (WHERE ${test})`;
    const join = target.mayChangeKey && joinStoredSql(target, key, [`true AS ${target.own('found')}`], 'LEFT JOIN');
    const sql = `SELECT ${first(`pg_catalog.num_nulls(${[...required.map(identifier), 0]}) > 0`)}, ${first(join ? `${target.own('found')} IS NULL` : 'false')}
      FROM ${keyedSql(target, key, query.proposed(rows, this.#keys.names))} source ${join || ''}`;
    const [empty, unmatched] = (await run(target.context, sql, query.parameters)).rows[0] ?? [];
    if (empty) throw unreadableKey(problemOf(Number(empty)));
    if (unmatched) this.unmatched ??= problemOf(Number(unmatched));
  }

  /** `isNeeded` is false where nothing will be deleted, so that the keys need only be readable. */
  async save(segment: Segment, bad: readonly BadKey[], source: Source, isNeeded: boolean): Promise<void> {
    for (const [stage, group] of this.#stagesOf(bad, source)) {
      const own = new Segment(stage, this.#tools, { endsSource: true, allowance: Infinity, scopeSql: undefined });
      await own.resolveKeys(await own.read(), this.#names);
      await this.#save(own, isNeeded);
      await this.#check(stage, stage.all, (n) => (group[n] as BadKey).problem);
    }
    await segment.resolveKeys(Int32Array.from(segment.bad.keys()).sort(), this.#names);
    await this.#save(segment, isNeeded);
  }

  checkRejected({ stage, bad }: Segment): Promise<void> {
    return this.#check(stage, Int32Array.from(bad.keys()).sort(), (n) => bad.get(n) as Problem);
  }
}
