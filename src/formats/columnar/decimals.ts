// Chooses the precision and scale of each numeric column that is written to Parquet or Arrow. The file states both
// before any value, but a plain `numeric` has neither. So such a column is measured over all its rows, which are kept
// meanwhile.
import type { FormatsModule } from '../../core/formats-module.js';
import { Blocks } from '../blocks.js';
import type { WrittenColumn } from '../written-columns.js';
import type { Decimal } from './column-types.js';
import type { HeldChunks } from './held-chunks.js';

/** The most digits that most readers of these formats accept. */
const MAX_PRECISION = 38;
/** A column with a precision may still hold NaN, which no decimal can. It is looked for this far. */
const SAMPLE_BYTES = 8 * 2 ** 20;

function declaredDecimal(modifier: number): Decimal | undefined {
  const digits = (modifier - 4) >> 16;
  const declared = (((modifier - 4) & 0x7ff) ^ 1024) - 1024;
  const scale = Math.max(0, declared);
  const precision = Math.max(0, digits - declared) + scale;
  return precision > MAX_PRECISION ? undefined : { precision, scale };
}

/** `counts` are the `digit_counts` of wasm/formats/decimals.h. Zeros at the end of a value are kept where there is room. */
function decimalFor(modifier: number, counts: Iterable<number>): Decimal | undefined {
  const [whole = 0, fraction = 0, shown = 0, special] = counts;
  if (special) return undefined;
  if (modifier >= 0) return declaredDecimal(modifier);
  const scale = Math.max(fraction, Math.min(shown, MAX_PRECISION - whole));
  return whole + scale > MAX_PRECISION ? undefined : { precision: Math.max(1, whole + scale), scale };
}

/** For each column: the decimal that it will be, if any. `batch` is the address of a `columnar`. */
export async function chooseDecimals(
  module: FormatsModule,
  batch: number,
  columns: readonly WrittenColumn[],
  held: HeldChunks,
): Promise<(Decimal | undefined)[]> {
  const isPlain = (index: number) => (columns[index] as WrittenColumn).type.modifier < 0;
  const decimals = columns.map(({ type, printed }) =>
    type.kind === 'numeric' && !printed ? decimalFor(type.modifier, []) : undefined,
  );
  let open = [...decimals.keys()].filter((index) => decimals[index]);
  if (open.length === 0) return decimals;

  const blocks = new Blocks(module, columns, held.first());
  while (open.length > 0 && (held.bytes < SAMPLE_BYTES || open.some(isPlain)) && (await blocks.next())) {
    for (const index of open) {
      const counts = module.words(module.call.columnar_measure(batch, blocks.at, index), 4);
      const { modifier } = (columns[index] as WrittenColumn).type;
      decimals[index] = held.isFull && isPlain(index) ? undefined : decimalFor(modifier, counts);
    }
    open = open.filter((index) => decimals[index]);
  }
  return decimals;
}
