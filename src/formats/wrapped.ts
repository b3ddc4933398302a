import type { FileDialect } from './file-dialect.js';
import type { OpenFile } from './format.js';

/** The same file, for a format that wraps another: with more in its dialect, and some members replaced. */
export function withFindings(file: OpenFile, found: FileDialect, members: Partial<OpenFile>): OpenFile {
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
    get habits() {
      return file.habits;
    },
    next: () => file.next(),
    chooseTypes: (fields, surveys) => file.chooseTypes(fields, surveys),
    lookFurther: async () => file.lookFurther?.(),
    finish: () => file.finish(),
    ...(file.sheets && { sheets: file.sheets.bind(file) }),
    ...members,
  };
}
