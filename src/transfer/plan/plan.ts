// Chooses binary or text for each column, for imports, exports and copies alike. It is a pure function.
//
//   a server ── fetch ──▶ cells in the core ── send ──▶ a server
//
// An export has only the first step, an import only the second, and a copy both. A step is one COPY, and so
// is binary or text for all its columns. Binary spares the server its parsing or printing, and is taken
// wherever the core is sure to give the same result. One odd column need not slow a fetch down, since
// a binary COPY can carry text that the server printed. So with `id int8, at timestamptz` and a TimeZone
// of Europe/Oslo, an export fetches binary, `id` holds an int8, and `at` holds text because of TimeZone.
import { type CopyError, invalidOption } from '../../base/error.js';
import { type CoreType, KINDS, type Kind } from '../../core/kinds.js';
import { type ColumnType, isTextKind, noBinaryForm } from '../../schema/types.js';
import type { SessionSettings } from '../catalog/session-settings.js';
import { mustNotSplit, type ServerColumn, type Table, type TargetColumn } from '../catalog/table.js';
import type { TransferOptions, Wire } from '../options.js';
import { sameForm } from './same-form.js';
import { printingDiffersBy, readingDiffersBy } from './settings.js';

export interface ColumnMapping {
  /** Its column in the source, if that is a server. */
  from?: ServerColumn | undefined;
  /** Its column in the target, if that is a server. Between two servers, a `to` without a `from` is filled by `set`. */
  to?: TargetColumn | undefined;
  /** The caller's code must see its text. */
  transformed?: boolean | undefined;
}

/** What `plan` needs to know of a transfer. */
export interface PlanInput {
  columns: readonly ColumnMapping[];
  wire: TransferOptions['wire'];
  source?: {
    settings: SessionSettings;
    /** Whether its statement can be changed so that the server prints chosen columns as text. */
    canPrint: boolean;
  };
  /**
   * Set if an export's writer takes binary values. It stores them (`values`), prints them as the session would
   * (`printing`), or prints them and also knows the session's time zone (`zoned`).
   */
  takesBinary?: 'values' | 'printing' | 'zoned' | undefined;
  target?: {
    settings: SessionSettings;
    table: Table;
    /** The rows go into a stage, where each column may be text by itself. */
    staged: boolean;
  };
  /** What the cells are like, where they come from no server. */
  cells?: {
    /** They come from a binary file, and only the target reads them. */
    binary?: boolean | undefined;
    long?: boolean | undefined;
    /** Some ask for their column's default, which only text COPY can give. */
    markDefaults?: boolean | undefined;
  };
}

export interface ColumnPlan {
  /** What its cell holds in the core: text, or the binary form of this type. */
  holds: 'text' | CoreType;
  /** What keeps it from being binary all the way: 'type', 'transform', 'conversion', or the name of a setting. */
  why?: string | undefined;
}

export interface Plan {
  fetch: Wire;
  send: Wire;
  /** The core parses no cell, so the COPY never has to fall back to text. */
  passes: boolean;
  columns: ColumnPlan[];
}

/** The type without its limits, since the server prints a stored value without checking them again. */
export const storedType = (type: CoreType): CoreType => ({
  ...type,
  kind: isTextKind(type) ? 'text' : type.kind,
  modifier: -1,
});

/** Its binary form is its text. */
export const isSentAsText = (type: ColumnType): boolean =>
  type.known && !type.array && (isTextKind(type) || type.kind === 'json');

const isPlainText = (type: ColumnType) => !type.array && isTextKind(type);

/** A stage may pass each column as an array of a known type, and arrays do not nest. */
const fitsStage = ({ type }: TargetColumn) => type.known && !type.array;

/** Why the core cannot read this column's text as the target would, or print its value as the source would. */
function whyNotBinary(work: 'read' | 'print', { type }: ServerColumn, settings: SessionSettings): string | undefined {
  return type.known ? (work === 'read' ? readingDiffersBy : printingDiffersBy)(type, settings) : 'type';
}

function refuseBinary(work: 'read' | 'print', { name, type }: ServerColumn, why: string | undefined): CopyError {
  const reason = why === 'type' ? '' : `Under this session's ${why}, only the server can ${work} it. `;
  return noBinaryForm(name, type.name, `${reason}Use wire: 'auto'.`);
}

const asText = (columns: readonly ColumnPlan[], send: Wire = 'text'): Plan => ({
  fetch: 'text',
  send,
  passes: false,
  columns: columns.map(({ why }) => ({ holds: 'text', why })),
});

/** Binary, where the core can print all that the server would, and that spares the server work. */
function planFetch(
  { columns, wire = 'auto', takesBinary }: PlanInput,
  { settings, canPrint }: NonNullable<PlanInput['source']>,
): Plan {
  const from = columns.map((column) => column.from as ServerColumn);
  const columnPlans = from.map((column): ColumnPlan => {
    const { kind, array, known } = column.type;
    const isValue = takesBinary === 'values' || (takesBinary === 'zoned' && kind === 'timestamptz' && !array);
    const why = isValue && known ? undefined : whyNotBinary('print', column, settings);
    return { holds: why ? 'text' : storedType(column.type), why };
  });
  const blocked = columnPlans.findIndex(({ why }) => why && (!canPrint || (why === 'type' && wire === 'binary')));
  if (blocked >= 0 && wire === 'binary')
    throw refuseBinary('print', from[blocked] as ServerColumn, columnPlans[blocked]?.why);
  const gains = !!takesBinary || from.some(({ type }, at) => !columnPlans[at]?.why && !isPlainText(type));
  if (blocked >= 0 || wire === 'text' || (wire === 'auto' && !gains)) return asText(columnPlans);
  return { fetch: 'binary', send: 'text', passes: false, columns: columnPlans };
}

/** Binary, where the core can read all that the server would, and that spares the server work. */
function planSend(
  { columns, wire, cells = {} }: PlanInput,
  { settings, table, staged }: NonNullable<PlanInput['target']>,
): Plan {
  const to = columns.map((column) => column.to as TargetColumn);
  const whyNotBinaryIn = (column: TargetColumn) => {
    const { known, sendable } = column.type;
    if (!known && staged) return undefined;
    if (!sendable) return whyNotBinary('read', column, settings);
    const kind = sendable.kind === 'range' ? (KINDS[sendable.modifier] as Kind) : sendable.kind;
    return readingDiffersBy({ ...column.type, kind }, settings);
  };
  const columnPlans = to.map((column): ColumnPlan => ({ holds: 'text', why: whyNotBinaryIn(column) }));
  if (cells.binary) {
    if (wire === 'text') throw invalidOption('a binary file can travel only as binary');
    return { fetch: 'binary', send: 'binary', passes: true, columns: to.map(({ type }) => ({ holds: type })) };
  }
  if (wire === 'text' || cells.markDefaults) return asText(columnPlans);
  const blocked = columnPlans.findIndex(({ why }) => why);
  if (blocked >= 0 && wire === 'binary')
    throw refuseBinary('read', to[blocked] as TargetColumn, columnPlans[blocked]?.why);
  // Of text columns alone, binary spares the server only its search for each field's end.
  const gains = cells.long || to.some(({ type }) => !isPlainText(type));
  return asText(
    columnPlans,
    wire === 'binary' || (blocked < 0 && (staged || !mustNotSplit(table)) && gains) ? 'binary' : 'text',
  );
}

/**
 * From the fastest way down:
 *   passed   no cell needs reading, so any type with a stable binary form may stay binary
 *   mixed    the core reads the text cells. If it is unsure of one, it must print the binary cells
 *   text     the source prints everything, and the rows load as a file's would
 */
function planBoth(
  input: PlanInput,
  source: NonNullable<PlanInput['source']>,
  target: NonNullable<PlanInput['target']>,
): Plan {
  const { table, staged } = target;
  const all = input.columns as readonly (ColumnMapping & { to: TargetColumn })[];
  const columnPlans = all.map(({ from, to, transformed }): ColumnPlan => {
    const mayPass = !staged || fitsStage(to);
    const converts = !from || !sameForm(from, to, source.settings, target.settings);
    const why = transformed ? 'transform' : !mayPass ? 'type' : converts ? 'conversion' : undefined;
    return { holds: why || !from ? 'text' : storedType(from.type), why };
  });
  const text = () => asText(columnPlans, planSend(input, target).send);
  const printed = all.filter(({ from }, at) => from && columnPlans[at]?.why);
  const constants = all.filter(({ from }) => !from);
  if (input.wire === 'text' || printed.length + constants.length === all.length) return text();
  if (!source.canPrint && !printed.every(({ from }) => from && isSentAsText(from.type))) return text();

  const isReadable = (to: TargetColumn) => !whyNotBinary('read', to, target.settings);
  const needsNoReading = (to: TargetColumn) => staged || (isPlainText(to.type) && isReadable(to));
  const passes = printed.every(({ to }) => needsNoReading(to)) && constants.every(({ to }) => staged || to.type.known);
  const mixes = !staged && !mustNotSplit(table) && all.every(({ to }) => isReadable(to));
  return passes || mixes ? { fetch: 'binary', send: 'binary', passes, columns: columnPlans } : text();
}

/** Throws if the columns cannot travel as the caller asked. */
export function plan(input: PlanInput): Plan {
  const { source, target } = input;
  if (source) return target ? planBoth(input, source, target) : planFetch(input, source);
  return planSend(input, target as NonNullable<typeof target>);
}
