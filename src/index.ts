// The package's public API.
export { CopyError, type CopyErrorFields } from './base/error.js';
export type { ByteStream } from './base/stream.js';
export type { Warning } from './base/warnings.js';
export { convert } from './codec/convert.js';
export type { ConvertOptions } from './codec/convert-options.js';
export { crc32c } from './codec/crc32c.js';
export { type FormatOptions, format, formatSync } from './codec/format.js';
export { type Inspection, type InspectOptions, inspect, type TableColumn } from './codec/inspect.js';
export { type ParseOptions, parse, parseSync } from './codec/parse.js';
export { coreStats } from './core/instance.js';
export { type Connection, connect } from './drivers/connection.js';
export type { QueryResult } from './drivers/driver.js';
export type { Dialect } from './formats/copy/dialect.js';
export type { FileDialect } from './formats/file-dialect.js';
export type { OutputDialect } from './formats/out.js';
export type { InputRow, RowSource } from './formats/rows/row-packer.js';
export type { ColumnInfo, Row, Rows, Value } from './formats/rows/rows.js';
export type { BinarySource, Source } from './input/source.js';
export type { Question } from './schema/question.js';
export { describeTable } from './transfer/catalog/describe-table.js';
export { copyTable } from './transfer/copy/copy-table.js';
export { copyTables } from './transfer/copy/copy-tables.js';
export type { CopyTableOptions, CopyTablesOptions } from './transfer/copy/options.js';
export {
  type ExportFileOptions,
  type ExportResult,
  exportFile,
  type NestedExportOptions,
} from './transfer/export/export-file.js';
export { type ExportRowsOptions, exportRows } from './transfer/export/export-rows.js';
export type { ExportSource } from './transfer/export/selection.js';
export { importFiles } from './transfer/import/files/import-files.js';
export type { ImportFilesResult, NamedSource } from './transfer/import/files/named-source.js';
export { importFile, importRows } from './transfer/import/import.js';
export { importTables, type TableSource } from './transfer/import/import-tables.js';
export type {
  Change,
  ImportFileOptions,
  ImportOptions,
  ImportResult,
  Lookup,
  Reject,
  Skip,
} from './transfer/import/options.js';
export { readRows } from './transfer/import/read-rows.js';
export type { ReadRowsOptions } from './transfer/import/read-rows-options.js';
export type { Progress } from './transfer/options.js';
export type { TableName } from './transfer/sql.js';
export { type UploadOptions, upload } from './upload/upload.js';
export type { ConnectOptions } from './wire/config.js';
export type { Notice } from './wire/server-error.js';
