// `convert`, which joins a file's reader to a writer. No value becomes a JavaScript string on the way.

import { checkSwitches, invalidOption } from '../base/error.js';
import { checkOptionNames } from '../base/option-names.js';
import { type ByteStream, byteStream } from '../base/stream.js';
import { Warnings } from '../base/warnings.js';
import { checkZone } from '../base/zones.js';
import { rowLimit } from '../formats/copy/dialect.js';
import { outputDialect } from '../formats/copy/output.js';
import { checkFileDialect, DIALECT_FIELDS, type FileDialect } from '../formats/file-dialect.js';
import { firstDialect, OUTPUT_OPTIONS } from '../formats/out.js';
import { ignoreEarlyErrors, type Source } from '../input/source.js';
import { knownColumns } from '../schema/columns.js';

import type { ConvertOptions } from './convert-options.js';

function sourceDialect(from: ConvertOptions['from'], source: Source): FileDialect {
  if (from !== 'auto' && (typeof from !== 'object' || !(from?.format || from?.rules === 'spreadsheet'))) {
    throw invalidOption("from must be 'auto' or a dialect with a format");
  }
  const given: FileDialect = from === 'auto' ? { rules: 'spreadsheet' } : { ...from, rules: from.rules ?? 'copy' };
  checkFileDialect(given);
  // A string is characters already, whatever its bytes once were.
  return typeof source === 'string' ? { ...given, encoding: 'utf-8' } : given;
}

/** Rewrites data from one dialect to another. With `types`, each value is checked and normalised. */
export function convert(source: Source, options: ConvertOptions): ByteStream {
  ignoreEarlyErrors(source);
  const warnings = new Warnings();
  checkOptionNames(
    options,
    ['from', 'to', 'columns', 'types', 'flatten', 'zone', 'onWarning', 'maxRowBytes', 'signal'],
    '',
    warnings,
  );
  checkOptionNames(options?.from, DIALECT_FIELDS, 'from', warnings);
  checkOptionNames(options?.to, OUTPUT_OPTIONS, 'to', warnings);
  checkZone(options?.zone);
  checkSwitches(options ?? {}, ['flatten']);
  const given = sourceDialect(options?.from, source);
  const dialect = outputDialect(firstDialect(options.to));
  const known = knownColumns(options, given.format === 'binary' || options.to.format === 'binary');
  const maxRowBytes = rowLimit(options.maxRowBytes);

  return byteStream(async function* (signal) {
    const { convertedBytes } = await import('./conversion.js');
    yield* convertedBytes(source, options, { given, dialect, known, maxRowBytes, warnings }, signal);
  }, options.signal);
}
