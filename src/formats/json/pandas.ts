// Recognises the layouts in which pandas' to_json writes a whole table as one object on one line. They would otherwise
// pass for one row of NDJSON.
import { CopyError } from '../../base/error.js';

export const RECORDS_HINT = "In pandas, write it with to_json(orient='records').";

const SPLIT = /^\s*\{\s*"columns"\s*:\s*\[.*"(index"\s*:\s*\[|data"\s*:\s*\[\s*[[\]])/s;
const BY_INDEX = /^\s*\{\s*"\d+"\s*:\s*\{/;
const BY_COLUMNS = /^\s*\{\s*"[^"]*"\s*:\s*\{\s*"\d+"\s*:/;

/** The orient 'table' has a second array of objects, `schema.fields`, which only describes the rows at `data`. */
export const isPandasTable = (start: string): boolean =>
  /^\s*\{\s*"schema"\s*:\s*\{\s*"fields".*"pandas_version"\s*:\s*"[^"]*"\s*\}\s*,\s*"data"\s*:\s*\[/s.test(start);

const keysOf = (value: unknown) =>
  value && typeof value === 'object' && !Array.isArray(value) ? JSON.stringify(Object.keys(value)) : undefined;

/** `whole` is missing if the line is too long to parse. `takesObjects` is whether the table has a column of JSON. */
function orientOf(start: string, whole: object | undefined, takesObjects: boolean): string | undefined {
  if (SPLIT.test(start)) return "'split'";
  const members = Object.values(whole ?? {}).map(keysOf);
  if (!members.every((keys) => keys && keys === members[0])) return undefined;
  if (takesObjects && members.length === 1) return undefined;
  if (BY_COLUMNS.test(start)) return "'columns'";
  if (BY_INDEX.test(start)) return "'index'";
  // With an index of labels, the two look alike.
  return members.length > 1 && !takesObjects ? "'columns' or 'index'" : undefined;
}

export function refusePandasLayout(start: string, whole: object | undefined, takesObjects: boolean): void {
  const orient = orientOf(start, whole, takesObjects);
  if (!orient) return;
  throw new CopyError(`line 1: the JSON looks like a whole table in pandas' orient ${orient}, which cannot be read`, {
    code: 'AMBIGUOUS_FILE',
    hint: `${RECORDS_HINT} If the line is one row, set format to 'ndjson'.`,
    line: 1,
  });
}
