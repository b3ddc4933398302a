import type { FileDialect } from './file-dialect.js';
import type { OpenFile } from './format.js';

/**
 * Wraps an open file for an outer format, such as a zip archive. `found` adds to its dialect, and `members` replace its
 * own.
 */
export function wrapFile(file: OpenFile, found: FileDialect, members: Partial<OpenFile>): OpenFile {
  return {
    names: file.names,
    typed: file.typed,
    get schema() {
      return file.schema;
    },
    get header() {
      return file.header;
    },
    get dialect() {
      return { ...file.dialect, ...found, format: found.format ?? file.dialect.format };
    },
    get retryDialect() {
      return file.retryDialect;
    },
    next: () => file.next(),
    chooseTypes: (fields, columnStats) => file.chooseTypes(fields, columnStats),
    lookFurther: async () => file.lookFurther?.(),
    finish: () => file.finish(),
    ...(file.sheets && { sheets: file.sheets.bind(file) }),
    ...members,
  };
}
