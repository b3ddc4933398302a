// Tells the core each output column's source, type and spelling. See wasm/write/plan.h.
import { encodeText } from '../base/bytes.js';
import { checked, type Handle, present } from './instance.js';
import { type CoreType, KINDS } from './kinds.js';
import type { Owner } from './owner.js';
import type { Spelling } from './spelling.js';
import { setSpelling } from './spelling.js';

export interface PlannedColumn {
  /** A column of the batch, or a value for every row. */
  source: number | { constant: string | null };
  type: CoreType;
  /** For a row that lacks the column's key. The default is NULL. */
  fallback?: string | null | undefined;
  spelling?: Spelling | undefined;
  forceQuote?: boolean | undefined;
  /** Even in a binary batch, the cell is the value's text form. */
  holdsText?: boolean | undefined;
  escapeFormula?: boolean | undefined;
  /** JavaScript gets the text form of the whole value, or of each element. */
  asText?: 'whole' | 'elements' | undefined;
}

/** What the kernels may assume about the server. */
export interface ServerTraits {
  version: number;
  connected: boolean;
  utc: boolean;
}

/** What the codec assumes, since it has no server. */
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
    const { source, type, spelling } = column;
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
    if (!spelling) return;
    setSpelling(core, spelling);
    checked(core.call.plan_set_spelling(plan, index));
  });
  return plan;
}
