// Has the server check the values of `set` before the first row, in the imports that cannot leave that to the COPY.
import { problemError } from '../../base/problem.js';
import type { TargetColumn } from '../catalog/table.js';
import { textArray } from '../sql.js';
import { inOrder } from '../transaction.js';
import type { LoadContext } from './context.js';
import { constantColumns } from './layout.js';
import { mayBeRowError } from './row-errors.js';

/** For each column of `set`, its value's binary form, written as a bytea. */
export type BinaryForms = ReadonlyMap<TargetColumn, string>;

// array_in reads its element as COPY reads a field. It takes the type by OID, which needs no privilege.
const READ = 'pg_catalog.array_in(pg_catalog.textout($1), $2, $3)';
const CHECK_SQL = `SELECT ${READ} IS NULL`;
// The element comes after the array's header of 20 bytes, and its own length.
const BINARY_FORM_SQL = `SELECT pg_catalog.encode(pg_catalog.substr(pg_catalog.array_send(${READ}), 25), 'hex')`;

async function queryConstant({ lease }: LoadContext, sql: string, column: TargetColumn, value: string) {
  const array = textArray([value]);
  try {
    const { rows } = await lease.driver.query(sql, [array, String(column.typeOid), String(column.modifier)]);
    return rows[0]?.[0];
  } catch (cause) {
    if (!mayBeRowError(cause)) throw cause;
    const { code, message: reason, constraint, detail, hint } = cause;
    throw problemError({ code, reason, column: column.name, value, constraint, detail, hint, cause });
  }
}

/**
 * Two kinds of import need this. With rejects, a bad value would make every row a reject. A binary file cannot fall
 * back to text for a value such as 'now', so it needs the binary forms. Any other import simply fails at its first row.
 */
export async function checkConstants(context: LoadContext, needsBinary: boolean): Promise<BinaryForms> {
  const { lease, table, options } = context;
  const constants = constantColumns(table, options);
  const forms = new Map<TargetColumn, string>();
  if (!needsBinary && options.onError !== 'reject') return forms;

  const checks = constants.map(async ({ column, source: { constant } }) => {
    if (constant === null) {
      // A trigger may yet fill it.
      if (!column.notNull || table.seesStatements) return;
      throw problemError({ code: '23502', reason: 'set gives NULL, and a value is required', column: column.name });
    }
    if (needsBinary) forms.set(column, `\\x${await queryConstant(context, BINARY_FORM_SQL, column, constant)}`);
    else await queryConstant(context, CHECK_SQL, column, constant);
  });
  await lease.wait(inOrder(checks));
  return forms;
}
