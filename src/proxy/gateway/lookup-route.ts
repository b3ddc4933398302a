// Tells a caller which of their values a look-up does not find, and suggests near matches.
//
// A dry run would also reveal which values are not found. But suggestions could leak the look-up's table. So unless the
// grant lists its values, a suggestion has only letters and digits that the caller has sent. A looser match would let
// them walk from one value to the next.
import { leasesOf } from '../../drivers/connection.js';
import type { Lease } from '../../drivers/lease.js';
import { findColumn, readTable } from '../../transfer/catalog/table.js';
import type { ImportOptions } from '../../transfer/import/options.js';
import { lookupConditions } from '../../transfer/import/stage/lookup.js';
import { identifier, printedSql, tableSql } from '../../transfer/sql.js';
import { inOrder, Transaction } from '../../transfer/transaction.js';
import {
  type LookupAnswer,
  type LookupQuestion,
  MAX_ASKED_LENGTH,
  MAX_ASKED_VALUES,
  mayAsk,
} from '../../upload/lookup.js';
import type { Call } from './call.js';
import { type Grant, importOptions } from './grant.js';
import { badRequest, httpError } from './http-error.js';
import type { Redactor } from './redactor.js';

// JSON may write a character in six bytes.
const MAX_QUESTION_BYTES = MAX_ASKED_VALUES * (6 * MAX_ASKED_LENGTH + 4) + 1024;
const MAX_CHOICES = 1000;
const MAX_NEAR = 3;
const MAX_WORDS = 6;

async function readQuestion(call: Call): Promise<LookupQuestion> {
  const decoder = new TextDecoder();
  let text = '';
  let bytes = 0;
  for (let chunk = await call.fromCaller(call.body.read()); chunk; chunk = await call.fromCaller(call.body.read())) {
    bytes += chunk.length;
    if (bytes > MAX_QUESTION_BYTES) throw httpError(413, 'TOO_LARGE', 'the question is too long');
    text += decoder.decode(chunk, { stream: true });
  }
  try {
    const { column, values } = JSON.parse(text);
    if (typeof column === 'string' && values.length <= MAX_ASKED_VALUES && values.every(mayAsk))
      return { column, values: [...new Set<string>(values)] };
  } catch {
    // Refused below.
  }
  throw badRequest(
    `the body must be { column, values }, with up to ${MAX_ASKED_VALUES} texts of up to ${MAX_ASKED_LENGTH} characters`,
  );
}

const foldedSql = (text: string) =>
  `pg_catalog.regexp_replace(pg_catalog.lower(${text} COLLATE "default"), '[[:space:][:punct:]]+', '', 'g')`;

/** The value, and its first words: "North Yard Ltd" may mean "North Yard". */
function startsOf(value: string): string[] {
  const ends = [...value.matchAll(/\s+/g)].slice(0, MAX_WORDS);
  return [value, ...ends.map(({ index }) => value.slice(0, index))];
}

/** The rows that one look-up can find. Only their `by` is ever read. */
class Candidates {
  constructor(
    readonly lease: Lease,
    /** A relation with `key`, and `printed` for its text. */
    readonly sql: string,
    readonly typeSql: string,
  ) {}

  async #rows(sql: string, ...parameters: unknown[]): Promise<string[][]> {
    const texts = parameters.map((one) => JSON.stringify(one));
    return (await this.lease.wait(this.lease.driver.query(sql, texts))).rows as string[][];
  }

  async unknownOf(values: string[]): Promise<string[]> {
    const sql = `SELECT asked FROM pg_catalog.json_array_elements_text($1::pg_catalog.json) asked
      JOIN ${this.sql} candidates ON key = asked::${this.typeSql} GROUP BY asked HAVING pg_catalog.count(*) = 1`;
    const found = new Set((await this.#rows(sql, values)).flat());
    return values.filter((value) => !found.has(value));
  }

  /** Each value's near matches, longest first. */
  async nearTo(values: string[]): Promise<string[][]> {
    const sql = `SELECT place, printed FROM (
        SELECT place, pg_catalog.min(printed) AS printed, pg_catalog.row_number() OVER (
          PARTITION BY place ORDER BY pg_catalog.length(pg_catalog.min(printed)) DESC, pg_catalog.min(printed)) AS rank
        FROM (SELECT DISTINCT (pair ->> 0)::pg_catalog.int4 AS place, ${foldedSql('(pair ->> 1)')} AS folded
          FROM pg_catalog.json_array_elements($1::pg_catalog.json) pair) asked
        JOIN ${this.sql} candidates ON ${foldedSql('printed')} = folded AND folded <> ''
        GROUP BY place, key HAVING pg_catalog.count(*) = 1) near
      WHERE rank <= ${MAX_NEAR} AND pg_catalog.length(printed) <= ${MAX_ASKED_LENGTH} ORDER BY place, rank`;
    const near = values.map((): string[] => []);
    const starts = values.flatMap((value, place) => startsOf(value).map((start) => [place, start]));
    for (const [place, printed] of await this.#rows(sql, starts)) near[Number(place)]?.push(printed as string);
    return near;
  }

  async first(): Promise<string[]> {
    const sql = `SELECT pg_catalog.min(printed) FROM ${this.sql} candidates
      WHERE pg_catalog.length(printed) BETWEEN 1 AND ${MAX_ASKED_LENGTH}
      GROUP BY key HAVING pg_catalog.count(*) = 1 ORDER BY key LIMIT ${MAX_CHOICES}`;
    return (await this.#rows(sql)).flat();
  }
}

async function answer(
  call: Call,
  { grant, redactor }: { grant: Grant; redactor: Redactor },
  { column, values }: LookupQuestion,
): Promise<LookupAnswer> {
  const own = <Value>(record: Readonly<Record<string, Value>> = {}, key = column) =>
    Object.hasOwn(record, key) ? record[key] : undefined;
  const lookup = own(grant.lookup);
  const suggests = own(grant.suggest);
  // After a transform, it is not the caller's text that is looked up.
  if (!lookup || !redactor.canSee(column) || own(grant.transform)) return { unknown: [] };
  const options: ImportOptions = call.bind(importOptions({}, grant));
  const lease = await leasesOf(await call.connect()).take(false, call.signal);
  const transaction = new Transaction(lease);
  try {
    const read = (name: typeof lookup.table) => readTable(lease.driver, tableSql(name), 'read');
    const [target, table] = await transaction.begin(grant.settings, () =>
      inOrder([read(call.table), read(lookup.table)]),
    );
    redactor.setTable(target);
    const isTarget = table.oid === target.oid;
    if (isTarget && !redactor.canSee(lookup.by)) return { unknown: [] };

    const { name, category, baseTypeSql } = findColumn(table.columns, lookup.by);
    const sql = `(SELECT ${identifier(name)} AS key, ${printedSql(identifier(name))} AS printed
      FROM ${table.sql} WHERE ${lookupConditions(table, lookup, options)})`;
    const isText = category === 'S';
    const isInteger = /^(smallint|integer|bigint)$/.test(baseTypeSql);
    const candidates = new Candidates(lease, sql, isInteger ? 'pg_catalog.int8' : baseTypeSql);
    // A value that its type refuses would fail the query. What the grant replaces is not looked up as it is.
    const asked = values.filter(
      (value) =>
        (isText || (isInteger && /^\d{1,18}$/.test(value))) && own(own(grant.dialect?.values), value) === undefined,
    );
    const unknown = asked.length > 0 ? await candidates.unknownOf(asked) : [];
    const near = isText && suggests !== false && unknown.length > 0 ? await candidates.nearTo(unknown) : [];
    return {
      unknown: unknown.map((value, place) => ({ value, near: near[place] ?? [] })),
      choices: suggests ? await candidates.first() : undefined,
      fileMayHave: isTarget || undefined,
    };
  } finally {
    await transaction.rollBack();
    lease.release();
  }
}

export async function lookupRoute(call: Call): Promise<Response> {
  const allowed = await call.authorize();
  const found = await answer(call, allowed, await readQuestion(call));
  await call.end();
  return Response.json(found);
}
