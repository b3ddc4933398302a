// Tells by its name whether an array in a JSON document is likely to hold the rows. An API with nothing to give
// answers {"data": [], "errors": [{…}]}. Its only array of objects is then not its rows, and only the names show that.

const OF_ROWS = /(^|\.)(data|items|results?|records|rows|values?|entries|elements|objects|content|hits|docs)$/i;
const BESIDE_ROWS = /(^|\.)_?(errors?|warnings?|links|included)$/i;

export const isBesideRows = (path: string): boolean => BESIDE_ROWS.test(path);

const rank = (path: string) => (isBesideRows(path) ? 0 : OF_ROWS.test(path) ? 2 : 1);

/** Whether the empty array may be the rows, in place of the one that has objects. */
export const mayHoldRows = (empty: string, filled: string): boolean => rank(empty) >= rank(filled);
