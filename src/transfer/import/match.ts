// Describes the table to a source's reader, which matches the source's names to these columns.
import { quoted } from '../../base/error.js';
import { type Destination, destination } from '../../schema/matcher.js';
import type { Target } from '../../schema/target.js';
import type { TargetColumn } from '../catalog/table.js';
import { visibleColumns } from '../restrictions.js';
import type { LoadContext } from './context.js';
import { isTransformed } from './options.js';

/** The server reads money by lc_monetary, under which a point may separate thousands. */
async function moneyTakesPoint({ lease }: LoadContext): Promise<boolean> {
  const { rows } = await lease.wait(lease.driver.query('SELECT 1.5::pg_catalog.money'));
  return !!rows[0]?.[0]?.includes('1.5');
}

/** A looked-up column's cells are values of the column that they are looked up by. */
export async function targetOf(
  context: LoadContext,
  lookups: readonly { name: string; by: TargetColumn }[],
): Promise<Target> {
  const { table, options, warnings } = context;
  const visible = visibleColumns(table, options);
  const isMoney = ({ type }: TargetColumn) => type.name === 'money';
  const leavesMoney = visible.some(isMoney) && !(await moneyTakesPoint(context));
  const destinationOf = (column: TargetColumn): Destination => {
    const { name } = column;
    const { type, category } = lookups.find((lookup) => lookup.name === name)?.by ?? column;
    // A transformed column may be written in any way.
    if (isTransformed(options, name)) return { name, verbatim: true };
    return leavesMoney && isMoney(column)
      ? { name, type, spelling: { kind: 'word' } }
      : destination(name, type, category);
  };
  const isSet = (name: string) => Object.hasOwn(options.set ?? {}, name);
  const generated = new Set(visible.filter((column) => column.generated).map(({ name }) => name));
  return {
    columns: visible.map(destinationOf),
    positional: visible.map(({ name }) => name).filter((name) => !generated.has(name) && !isSet(name)),
    mapping: options.columns,
    flatten: options.flatten,
    takes(name) {
      if (generated.has(name) && !isSet(name)) {
        const message = `the source's values for ${quoted(name)} were left out, since that column is generated`;
        warnings.add('GENERATED_COLUMN', message);
      }
      return !generated.has(name) && !isSet(name);
    },
  };
}
