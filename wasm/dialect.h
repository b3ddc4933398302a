// The format of a file, with its delimiter, quote, escape and NULL string.
#pragma once

#include "base.h"

// FORMAT_VALUES is for writers only: JavaScript values, packed as write/values.h describes.
// FORMAT_NDJSON is for readers only.
typedef enum { FORMAT_TEXT, FORMAT_CSV, FORMAT_BINARY, FORMAT_VALUES, FORMAT_NDJSON } format;

typedef struct {
  format format;
  u8 delimiter, quote, escape;
  bool spreadsheet;           // CSV as spreadsheets write it, and not by COPY's rules: see docs/files.md.
  bool space_after_delimiter; // Only with `spreadsheet`.
  bool backslashed;           // MySQL's: a backslash escapes any byte, in quotes or not. reader_create sets it.
  buffer null;
} dialect;

INLINE bool is_null_marker(const dialect *d, const u8 *p, u32 len) {
  if (likely(len != d->null.len)) return false;
  for (u32 i = 0; i < len; i++)
    if (p[i] != d->null.data[i]) return false;
  return true;
}
