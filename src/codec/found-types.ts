// Infers column types for `convert`, as `create` does, when the output format has types: JSON, a workbook, Parquet or
// Arrow. Output cannot be taken back, so the first 32 MiB decide, and a later value that does not fit is an error.
import { CopyError, quoted } from '../base/error.js';
import type { Warnings } from '../base/warnings.js';
import type { Owner } from '../core/owner.js';
import { memorySpillStore } from '../formats/spill-stores.js';
import { Spool } from '../formats/spool.js';
import type { TableReader } from '../formats/table.js';
import { statedColumns, type TypedColumn, TypeInference, warnOfAmbiguities } from '../formats/type-inference.js';
import type { Column } from '../schema/columns.js';
import { parseTypeName } from '../schema/types.js';

const INFERENCE_BYTES = 32 * 1024 * 1024;

const parsed = ({ name, type }: TypedColumn): Column => ({ name, type: parseTypeName(type) });

function lateValue(chosen: readonly TypedColumn[], needed: readonly TypedColumn[]): CopyError {
  const at = chosen.findIndex((column, index) => JSON.stringify(column) !== JSON.stringify(needed[index]));
  const { name, type } = chosen[at] as TypedColumn;
  return new CopyError(`the first 32 MiB make ${quoted(name)} a column of ${type}, and a later value does not fit`, {
    code: 'AMBIGUOUS_FILE',
    column: name,
    hint: `Set types, such as to ${needed.map((column) => `'${column.type}'`).join(', ')}.`,
  });
}

export async function withFoundTypes(
  file: TableReader,
  names: readonly string[],
  owner: Owner,
  warnings: Warnings,
): Promise<{ rows: TableReader; columns: Column[] }> {
  const stated = statedColumns(file, names);
  if (stated) return { rows: file, columns: stated.map(parsed) };

  const inference = new TypeInference(file, new Spool(owner, memorySpillStore(), false), {
    names: () => names,
    maxBadRows: 0,
  });
  await inference.collectStats(INFERENCE_BYTES);
  const chosen = inference.columns();
  warnOfAmbiguities(chosen, warnings);
  const reader = inference.reader(chosen);
  const next = async () => {
    const found = await reader.next();
    if (!found && !inference.fits(chosen)) throw lateValue(chosen, inference.columns());
    return found;
  };
  return { rows: { ...reader, next }, columns: chosen.map(parsed) };
}
