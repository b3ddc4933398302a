// The table that the widget fills, behind a gateway or a connection.
import { invalidOption } from '../base/error.js';
import { escapeFormula } from '../formats/formulas.js';
import { RANGES } from '../input/source.js';
import { describeTable } from '../transfer/catalog/describe-table.js';
import { importFile } from '../transfer/import/import.js';
import type { ImportResult } from '../transfer/import/options.js';
import { describeThrough, type GrantedColumn } from '../upload/describe.js';
import type { Terms } from '../upload/protocol.js';
import { type UploadOptions, upload } from '../upload/upload.js';
import type { Field, UploadSettings } from './api.js';
import { CsvFile } from './marked-file.js';

export interface Column extends GrantedColumn, Field {
  label: string;
}

export interface Destination {
  columns: Column[];
  /** A gateway of version 0.1 does not say. */
  terms: Terms | undefined;
}

const NO_TERMS: Terms = { dialect: {}, fixesColumns: false, replaces: false };
const SLICE_BYTES = 1024 * 1024;

function route({ table, gateway, connection }: UploadSettings) {
  if (table && connection) return { table, connection };
  if (table && typeof gateway === 'string') return { table, gateway };
  throw invalidOption('pg-copy-upload needs a table, and a gateway or a connection');
}

export async function describe(settings: UploadSettings, signal: AbortSignal): Promise<Destination> {
  const { table, gateway, connection } = route(settings);
  const { columns, terms } = connection
    ? { columns: await describeTable(connection, table, { signal }), terms: NO_TERMS }
    : await describeThrough(gateway, table, settings.headers, signal);
  return { columns: labelled(columns, settings.fields), terms };
}

export function labelled(columns: readonly GrantedColumn[], fields: UploadSettings['fields']): Column[] {
  return columns.map((column) => {
    const { label, description, aliases } = (fields && Object.hasOwn(fields, column.name) && fields[column.name]) || {};
    return { ...column, label: label ?? column.name, description, aliases };
  });
}

/** Whether a file that the widget writes would be read as it was written. */
export function takesMarkedFiles({ terms }: Destination): boolean {
  if (!terms || terms.fixesColumns) return false;
  const { format = 'csv', encoding = 'utf-8', header, quote = '"', escape = '"', rules } = terms.dialect;
  const { skipLines, skipFooter, spaceAfterDelimiter } = terms.dialect;
  const isUsual = format === 'csv' && /^utf-?8$/i.test(encoding) && quote === '"' && escape === '"';
  return isUsual && header !== false && rules !== 'copy' && !skipLines && !skipFooter && !spaceAfterDelimiter;
}

async function* slicesOf(file: File, onRead: () => void): AsyncGenerator<Uint8Array> {
  for (let at = 0; at < file.size; at += SLICE_BYTES) {
    yield new Uint8Array(await file.slice(at, at + SLICE_BYTES).arrayBuffer());
    onRead();
  }
}

/** `onRead` shows that work is going on while nothing is sent yet, as when the file is being compressed. */
export function send(
  settings: UploadSettings,
  file: File,
  given: UploadOptions,
  onRead: () => void,
): Promise<ImportResult> {
  const { table, gateway, connection } = route(settings);
  // A workbook is read by ranges.
  async function slice(from: number, to: number): Promise<Uint8Array> {
    onRead();
    return new Uint8Array(await file.slice(from, to).arrayBuffer());
  }
  const source = Object.assign(slicesOf(file, onRead), { [RANGES]: { size: file.size, slice } });
  const options = { ...given, totalBytes: file.size };
  return connection
    ? importFile(connection, table, source, options)
    : upload(gateway, table, source, {
        ...options,
        headers: settings.headers,
        transport: settings.transport ?? 'auto',
      });
}

export function templateOf(columns: readonly Column[], name: string): File {
  const template = new CsvFile();
  // A header is matched without its punctuation, so one that is kept from running as a formula still matches.
  template.add(columns.map(({ label }) => escapeFormula(label)));
  return template.toFile(name);
}
