// Undoes the quotes or the escapes of one field, whose ends scan.h has found. Decoding never makes a field longer, so
// `to` needs `len` bytes.
#pragma once

#include "../dialect.h"
#include "../fault.h"

typedef struct {
  u32 len;
  fault fault;
  bool stray_quote; // A spreadsheet's field went on after its closing quote, and is kept as written.
} decoded;

decoded decode_text_field(u8 *to, const u8 *from, u32 len);
decoded decode_csv_field(const dialect *d, u8 *to, const u8 *from, u32 len);
decoded decode_spreadsheet_field(const dialect *d, u8 *to, const u8 *from, u32 len);

// For a field as MySQL writes it. A backslash that starts none of MySQL's escapes is kept.
decoded decode_backslashed_field(const dialect *d, u8 *to, const u8 *from, u32 len);
