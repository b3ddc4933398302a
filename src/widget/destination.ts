// The table that the widget fills, behind a gateway or a connection.
import { invalidOption } from '../base/error.js';
import { escapeFormula } from '../formats/formulas.js';
import { type BinarySource, RANGES, type Ranges } from '../input/source.js';
import { describeTable } from '../transfer/catalog/describe-table.js';
import { importFile } from '../transfer/import/import.js';
import type { ImportResult } from '../transfer/import/options.js';
import { describeThrough, type GrantedColumn } from '../upload/describe.js';
import type { Terms } from '../upload/protocol.js';
import { type UploadOptions, upload } from '../upload/upload.js';
import type { Field, UploadSettings } from './api.js';
import { recordOf } from './marked-file.js';

export interface Column extends GrantedColumn, Field {
  label: string;
}

export interface Destination {
  columns: Column[];
  terms: Terms;
}

export const NO_TERMS: Terms = { dialect: {}, fixesColumns: false, replaces: false };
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

async function* slicesOf(size: number, slice: Ranges['slice']): AsyncGenerator<Uint8Array> {
  for (let at = 0; at < size; at += SLICE_BYTES) yield await slice(at, at + SLICE_BYTES);
}

/** The file as a source that calls `onRead` for each slice, so that progress shows before anything is sent. */
export function watched(file: File, onRead: (bytes: number) => void): BinarySource {
  async function slice(from: number, to: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(await file.slice(from, to).arrayBuffer());
    onRead(bytes.length);
    return bytes;
  }
  // A workbook is read by ranges.
  return Object.assign(slicesOf(file.size, slice), { [RANGES]: { size: file.size, slice } });
}

export function send(settings: UploadSettings, source: BinarySource, options: UploadOptions): Promise<ImportResult> {
  const { table, gateway, connection } = route(settings);
  return connection
    ? importFile(connection, table, source, options)
    : upload(gateway, table, source, {
        ...options,
        headers: settings.headers,
        transport: settings.transport ?? 'auto',
      });
}

export function templateOf(columns: readonly Column[], name: string): File {
  // A header is matched without its punctuation, so one that is kept from running as a formula still matches.
  const headings = recordOf(
    columns.map(({ label }) => escapeFormula(label)),
    {},
  );
  // The first character tells a spreadsheet that it is UTF-8.
  return new File([`\ufeff${headings}\n`], name, { type: 'text/csv' });
}
