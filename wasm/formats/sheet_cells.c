// Writes one cell of a sheet. A value is a real number or date only if Excel would keep all of it,
// and is otherwise text. Text is always an inline string, which no spreadsheet runs as a formula.
#include "../simd/simd.h"
#include "../types/calendar.h"
#include "../types/float.h"
#include "rewrite.h"
#include "sheet_values.h"

#define MAX_CELL_UNITS 32767
#define EXCEL_DIGITS 15

// In the order of the styles in src/formats/xlsx/writer.ts. A style that ends in _FINE shows milliseconds.
enum {
  STYLE_PLAIN,
  STYLE_BOLD,
  STYLE_WHOLE,
  STYLE_DATE,
  STYLE_TIME,
  STYLE_TIME_FINE,
  STYLE_TIMESTAMP,
  STYLE_TIMESTAMP_FINE,
};

static void append_style(buffer *out, u32 style) {
  const u8 attribute[] = {' ', 's', '=', '"', (u8)('0' + style), '"'};
  if (style) buffer_append(out, attribute, sizeof attribute);
}

static bool append_string(buffer *out, const u8 *text, u32 len, u32 style) {
  if (len > MAX_CELL_UNITS && count_characters(text, len, true) > MAX_CELL_UNITS) return false;
  append_style(out, style);
  bool spaced = len && (is_space(text[0]) || is_space(text[len - 1]));
  buffer_append_text(out, spaced ? " t=\"inlineStr\"><is><t xml:space=\"preserve\">" : " t=\"inlineStr\"><is><t>");
  u8 *to = buffer_room(out, 7 * (u64)len);
  for (u32 i = 0; i < len; i++) {
    u32 c = text[i];
    // XML cannot hold most controls, nor U+FFFE and U+FFFF. An underscore may look like such an escape.
    bool escaped = (c < ' ' && c != '\n' && c != '\t') || (c == '_' && len - i > 6 && text[i + 1] == 'x');
    if (c == 0xef && len - i > 2 && text[i + 1] == 0xbf && text[i + 2] >= 0xbe)
      escaped = true, c = 0xfffe | (text[i += 2] & 1);
    if (escaped) {
      memcpy(to, "_x0000_", 7);
      for (u32 digit = 0; digit < 4; digit++) to[5 - digit] = (u8) "0123456789ABCDEF"[c >> 4 * digit & 15];
      to += 7;
    } else if (c == '&') {
      memcpy(to, "&amp;", 5), to += 5;
    } else if (c == '<' || c == '>') {
      memcpy(to, c == '<' ? "&lt;" : "&gt;", 4), to += 4;
    } else {
      *to++ = (u8)c;
    }
  }
  buffer_end_at(out, to);
  buffer_append(out, "</t></is></c>", 13);
  return true;
}

// A float is kept whole, as that is what a cell holds. Excel has no denormals, and no negative zero.
static bool excel_keeps(kind k, const u8 *text, u32 len) {
  u64 bits;
  if (!len || !is_digit(text[len - 1]) || read_float(false, text, len, &bits)) return false;
  if (bits && !(bits & FLOAT8.infinity)) return false;
  if (k == KIND_FLOAT4 || k == KIND_FLOAT8) return true;
  u32 seen = 0, significant = 0;
  for (u32 i = 0; i < len; i++) {
    seen += is_digit(text[i]) && (seen || text[i] != '0');
    if (text[i] > '0') significant = seen;
  }
  return significant <= EXCEL_DIGITS;
}

static bool take_part(cursor *c, u32 digits, u8 then, u64 *value) {
  *value = 0;
  return take_digits(c, value) == digits && (!then || take(c, then));
}

// The style of a date or time, or 0 if it must be text. A timestamptz is its time on the clock.
static u32 read_serial(kind k, cursor c, double *serial) {
  u64 year, month, day, hours, minutes, seconds;
  *serial = 0;
  if (c.at == c.end || c.end[-1] == 'C') return 0;
  if (k != KIND_TIME) {
    if (!take_part(&c, 4, '-', &year) || !take_part(&c, 2, '-', &month) || !take_part(&c, 2, 0, &day)) return 0;
    *serial = (double)(days_from_civil((civil_date){(i32)year, (u32)month, (u32)day}) - EPOCH_1900);
    // Programs disagree on the days before this one.
    if (*serial < FIRST_OF_MARCH_1900) return 0;
    if (k == KIND_DATE) return STYLE_DATE;
    take(&c, ' ');
  }
  if (!take_part(&c, 2, ':', &hours) || !take_part(&c, 2, ':', &minutes) || !take_part(&c, 2, 0, &seconds)) return 0;
  i64 fraction = take(&c, '.') ? take_fraction(&c) : 0;
  if (fraction % 1000 || hours > 23) return 0;
  *serial += (double)((i64)hours * HOUR + (i64)minutes * MINUTE + (i64)seconds * SECOND + fraction) / DAY;
  return (k == KIND_TIME ? STYLE_TIME : STYLE_TIMESTAMP) + (fraction > 0);
}

bool append_sheet_cell(buffer *out, kind k, const u8 *text, u32 len, bool heading) {
  double serial;
  u32 style;
  if (k == KIND_BOOL) {
    buffer_append_text(out, len && *text == 't' ? " t=\"b\"><v>1" : " t=\"b\"><v>0");
  } else if (k >= KIND_INT2 && k <= KIND_NUMERIC && excel_keeps(k, text, len)) {
    // The general format shows twelve digits with an exponent.
    append_style(out, k < KIND_FLOAT4 ? STYLE_WHOLE : STYLE_PLAIN);
    buffer_append(out, "><v>", 4);
    buffer_append(out, text, len);
  } else if (k >= KIND_DATE && k <= KIND_TIMESTAMPTZ && (style = read_serial(k, (cursor){text, text + len}, &serial))) {
    u64 bits;
    u8 binary[8];
    memcpy(&bits, &serial, 8);
    store_be64(binary, bits);
    append_style(out, style);
    buffer_append(out, "><v>", 4);
    print_float(NULL, binary, 8, out);
  } else {
    return append_string(out, text, len, heading ? STYLE_BOLD : STYLE_PLAIN);
  }
  buffer_append(out, "</v></c>", 8);
  return true;
}
