// The table that the widget fills, behind a gateway or a connection.
import { invalidOption } from '../base/error.js';
import { formatSync } from '../codec/format.js';
import type { TableColumn } from '../codec/inspect.js';
import { describeTable } from '../transfer/catalog/describe-table.js';
import { importFile } from '../transfer/import/import.js';
import type { ImportResult } from '../transfer/import/options.js';
import { describeThrough } from '../upload/describe.js';
import { type UploadOptions, upload } from '../upload/upload.js';
import type { Field, UploadSettings } from './api.js';

export interface Column extends TableColumn, Field {
  label: string;
}

function route({ table, gateway, connection }: UploadSettings) {
  if (table && connection) return { table, connection };
  if (table && typeof gateway === 'string') return { table, gateway };
  throw invalidOption('pg-copy-upload needs a table, and a gateway or a connection');
}

export async function columnsOf(settings: UploadSettings, signal: AbortSignal): Promise<Column[]> {
  const { table, gateway, connection } = route(settings);
  const columns = await (connection
    ? describeTable(connection, table, { signal })
    : describeThrough(gateway, table, settings.headers, signal).then((granted) => granted.columns));
  return labelled(columns, settings.fields);
}

export function labelled(columns: readonly TableColumn[], fields: UploadSettings['fields']): Column[] {
  return columns.map(({ name, type, required }) => {
    const field = fields && Object.hasOwn(fields, name) ? fields[name] : undefined;
    return { ...field, name, type, required, label: field?.label ?? name };
  });
}

export function send(settings: UploadSettings, file: File, options: UploadOptions): Promise<ImportResult> {
  const { table, gateway, connection } = route(settings);
  return connection
    ? importFile(connection, table, file, options)
    : upload(gateway, table, file, { ...options, headers: settings.headers });
}

/** The mark tells a spreadsheet that it is UTF-8. */
export function templateOf(columns: readonly Column[]): Blob {
  // A header is matched without its punctuation, so one that is kept from running as a formula still matches.
  const labels = columns.map(({ label }) => label.replace(/^\s*[=+@-]/, "'$&"));
  return new Blob(['\ufeff', formatSync([labels], { format: 'csv' }) as BlobPart], { type: 'text/csv' });
}
