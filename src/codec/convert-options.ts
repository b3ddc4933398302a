import type { Warning } from '../base/warnings.js';
import type { FileDialect } from '../formats/file-dialect.js';
import type { OutputDialect } from '../formats/out.js';
import type { ColumnOptions } from '../schema/columns.js';

export interface ConvertOptions extends ColumnOptions {
  /** With `'auto'`, or with `rules: 'spreadsheet'`, what is not given is detected. */
  from: 'auto' | FileDialect;
  to: OutputDialect;
  /** As an import's. `columns` then has the flattened names. */
  flatten?: boolean | undefined;
  /** As an import's, for a column of the type `date` or `timestamp`. */
  zone?: string | undefined;
  /** Called at the end, for each kind of guess or dropped line. */
  onWarning?: ((warning: Warning) => void) | undefined;
  maxRowBytes?: number | undefined;
  signal?: AbortSignal | undefined;
}
