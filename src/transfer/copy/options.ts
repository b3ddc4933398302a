import type { ImportOptions } from '../import/options.js';
import type { TransferOptions } from '../options.js';

export interface CopyTableOptions extends ImportOptions {
  /** Server settings for the source alone. `settings` is for the target. */
  sourceSettings?: TransferOptions['settings'];
}
