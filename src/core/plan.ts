import { encodeText } from '../base/bytes.js';
import { checked, type Handle, present } from './instance.js';
import { type CoreType, KINDS } from './kinds.js';
import type { Owner } from './owner.js';

/** In the order of wasm/types/local.h. */
const LOCAL_KINDS = ['none', 'empty', 'nulls', 'number', 'date', 'order'] as const;
const DATE_ORDERS = [undefined, 'dmy', 'mdy', 'ymd'] as const;

export type DateOrder = NonNullable<(typeof DATE_ORDERS)[number]>;

/** How a person's file spells the column's values. */
export interface LocalStyle {
  kind: (typeof LOCAL_KINDS)[number];
  /** `'?'` is a guessed point. With none, a number that has a mark gives OTHER_DECIMAL_MARK. */
  decimal?: '.' | ',' | '?' | undefined;
  dateOrder?: DateOrder | undefined;
  /** At most four bytes. */
  currency?: string | undefined;
  /** For a column of integers, where 5.0 is 5. */
  whole?: boolean | undefined;
}

export interface PlannedColumn {
  /** A column of the batch, or a value for every row. */
  source: number | { constant: string | null };
  type: CoreType;
  /** For a row that lacks the column's key. The default is NULL. */
  fallback?: string | null | undefined;
  local?: LocalStyle | undefined;
  forceQuote?: boolean | undefined;
  /** Even in a binary batch, the cell is the value's text form. */
  holdsText?: boolean | undefined;
  escapeFormula?: boolean | undefined;
  /** JavaScript gets the text form of the whole value, or of each element. */
  asText?: 'whole' | 'elements' | undefined;
}

/** What the kernels may take for granted of the server. */
export interface ServerTraits {
  version: number;
  connected: boolean;
  utc: boolean;
}

/** The server that the codec stands in for. */
export const DEFAULT_SERVER: ServerTraits = { version: 18, connected: false, utc: true };

const SOURCE_CONSTANT = -1;

/** As in wasm/write/plan.h. */
function flagsOf({ forceQuote, holdsText, escapeFormula, asText }: PlannedColumn): number {
  const flags = [forceQuote, holdsText, escapeFormula, asText === 'whole', asText === 'elements'];
  return flags.reduce<number>((bits, flag, bit) => (flag ? bits | (1 << bit) : bits), 0);
}

export function createPlan(owner: Owner, columns: readonly PlannedColumn[], server: ServerTraits): Handle {
  const { core } = owner;
  const plan = present(
    core.call.plan_create(owner.handle, columns.length, server.version, server.connected, server.utc),
  );
  columns.forEach((column, index) => {
    const { source, type, local } = column;
    const constant = typeof source === 'number' ? (column.fallback ?? null) : source.constant;
    checked(
      core.call.plan_set_column(
        plan,
        index,
        typeof source === 'number' ? source : SOURCE_CONSTANT,
        flagsOf(column),
        KINDS.indexOf(type.kind),
        type.modifier,
        type.array?.delimiter.charCodeAt(0) ?? 0,
        type.array?.elementOid ?? 0,
        constant === null ? -1 : core.setScratch(encodeText(constant)),
      ),
    );
    if (!local) return;
    const currency = encodeText(local.currency ?? '').reduceRight((packed, byte) => (packed << 8) | byte, 0);
    const [kind, order] = [LOCAL_KINDS.indexOf(local.kind), DATE_ORDERS.indexOf(local.dateOrder)];
    checked(
      core.call.plan_set_local(plan, index, kind, local.decimal?.charCodeAt(0) ?? 0, order, currency, !!local.whole),
    );
  });
  return plan;
}
