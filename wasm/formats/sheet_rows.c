// Writes a row of a sheet. A value is a real number only if Excel would keep all of it, and a real date or time if
// Excel can show it, to its millisecond. All else is an inline string, which no spreadsheet runs as a formula.
#include "../simd/simd.h"
#include "../types/calendar.h"
#include "../types/float.h"
#include "../types/int.h"
#include "sheet_values.h"
#include "text_rows.h"
#include "zone.h"

#define MAX_CELL_UNITS 32767
#define EXCEL_DIGITS 15
// For a cell's tags and a number of a fixed size.
#define CELL_ROOM 96
// How much text is searched at a time. It bounds what is searched again after each escape.
#define WINDOW 64

// For a string literal.
#define PUT(to, text) (memcpy(to, text, sizeof text - 1), (to) + sizeof text - 1)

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

INLINE u8 *put_style(u8 *to, u32 style) {
  memcpy(to, " s=\"0\" ", 8);
  to[4] = (u8)('0' + style);
  return style ? to + 6 : to;
}

// Takes a character that may need an escape.
INLINE u8 *put_escaped(u8 *to, cursor *text) {
  const u8 *at = text->at++;
  u32 c = *at, left = (u32)(text->end - at);
  if (c == '&') return PUT(to, "&amp;");
  if (c == '<') return PUT(to, "&lt;");
  if (c == '>') return PUT(to, "&gt;");
  // XML cannot hold most controls, nor U+FFFE and U+FFFF. An underscore may look like such an escape.
  bool escaped = (c < ' ' && c != '\n' && c != '\t') || (c == '_' && left > 6 && at[1] == 'x');
  if (c == 0xef && left > 2 && at[1] == 0xbf && at[2] >= 0xbe) escaped = true, c = 0xfffe | (at[2] & 1), text->at += 2;
  if (!escaped) return *to = (u8)c, to + 1;
  memcpy(to, "_x0000_", 7);
  for (u32 digit = 0; digit < 4; digit++) to[5 - digit] = (u8) "0123456789ABCDEF"[c >> 4 * digit & 15];
  return to + 7;
}

// Appends what follows a cell's reference, as each append_ function below does.
NOINLINE static fault append_string(buffer *out, const u8 *text, u32 len, u32 style) {
  if (len > MAX_CELL_UNITS && count_characters(text, len, true) > MAX_CELL_UNITS) return TOO_LONG;
  u8 *to = put_style(buffer_room(out, CELL_ROOM + 7 * (u64)len), style);
  to = PUT(to, " t=\"inlineStr\"><is><t");
  if (len && (is_space(text[0]) || is_space(text[len - 1]))) to = PUT(to, " xml:space=\"preserve\"");
  *to++ = '>';
  for (cursor c = {text, text + len}; !at_end(&c);) {
    u32 most = min_u32((u32)(c.end - c.at), WINDOW);
    u32 plain = copy_until(to, c.at, most, (stop_bytes){'&', '<', '>', '_'});
    plain = find_json_stop(c.at, find_stop(c.at, plain, (stop_bytes){0xef, 0xef, 0xef, 0xef}));
    to += plain, c.at += plain;
    if (plain < most) to = put_escaped(to, &c);
  }
  buffer_end_at(out, PUT(to, "</t></is></c>"));
  return OK;
}

NOINLINE static fault append_as_text(text_rows *w, const type *t, span value) {
  w->text.len = 0;
  fault f = print_value(t, value.at, (u32)value.len, &w->text);
  return f ? f : append_string(&w->out, w->text.data, w->text.len, STYLE_PLAIN);
}

INLINE u8 *open_number(buffer *out, u32 style) {
  u8 *to = put_style(buffer_room(out, CELL_ROOM), style);
  return PUT(to, "><v>");
}

INLINE fault append_whole(buffer *out, i64 number, u32 style) {
  u8 *to = print_signed(open_number(out, style), number);
  buffer_end_at(out, PUT(to, "</v></c>"));
  return OK;
}

static fault append_number(buffer *out, kernel *print, const type *t, span value, u32 style) {
  buffer_end_at(out, open_number(out, style));
  fault f = print(t, value.at, (u32)value.len, out);
  u8 *to = buffer_room(out, 8);
  buffer_end_at(out, PUT(to, "</v></c>"));
  return f;
}

static fault append_double(buffer *out, const type *t, double number, u32 style) {
  u64 bits;
  u8 binary[8 + PADDING];
  memcpy(&bits, &number, 8);
  store_be64(binary, bits);
  return append_number(out, print_float, t, (span){binary, 8}, style);
}

INLINE bool keeps_whole(i64 number) {
  u64 size = number < 0 ? -(u64)number : (u64)number;
  for (; size >= powers_of_ten[EXCEL_DIGITS]; size /= 10)
    if (size % 10) return false;
  return true;
}

// A cell holds a double, but no denormal, and no negative zero.
INLINE bool keeps_double(u64 bits) {
  u64 exponent = bits & FLOAT8.infinity;
  return !bits || (exponent && exponent != FLOAT8.infinity);
}

INLINE bool keeps_float4(u32 bits) { return bits != FLOAT4.sign && (bits & FLOAT4.infinity) != FLOAT4.infinity; }

// After the header come groups of four digits, of which the first and the last are not zero.
static bool keeps_numeric(span value) {
  enum { HEADER = 8, SPECIAL = 0x8000, MAX_WEIGHT = 76 }; // Up to 1e308.
  u32 groups = load_be16(value.at);
  if ((u32)value.len != HEADER + 2 * groups || load_be16(value.at + 4) & SPECIAL) return false;
  if (abs((i16)load_be16(value.at + 2)) > MAX_WEIGHT) return false;
  if (4 * groups <= EXCEL_DIGITS) return true;
  u32 first = load_be16(value.at + HEADER), last = load_be16(value.at + value.len - 2);
  u32 zeros = (u32)(first < 1000) + (first < 100) + (first < 10) + !(last % 10) + !(last % 100) + !(last % 1000);
  return 4 * groups - zeros <= EXCEL_DIGITS;
}

// Programs disagree on the days before March 1900.
INLINE bool shows_day(i64 day) { return day >= EPOCH_1900 + FIRST_OF_MARCH_1900 && day < EPOCH_1900 + END_OF_9999; }

// Appends the local time as a string, with its offset as the server prints it.
COLD static fault append_with_offset(text_rows *w, const type *t, i64 micros, i32 offset) {
  type local = *t;
  local.kind = KIND_TIMESTAMP;
  u8 binary[8 + PADDING];
  store_be64(binary, (u64)(micros + offset * SECOND));
  w->text.len = 0;
  fault f = print_timestamp(&local, binary, 8, &w->text);
  u8 *to = buffer_room(&w->text, 16);
  *to = offset < 0 ? '-' : '+';
  to = print_clock(to + 1, (u64)abs(offset) * SECOND);
  while (!memcmp(to - 3, ":00", 3)) to -= 3;
  return f ? f : append_string(&w->out, w->text.data, (u32)(to - w->text.data), STYLE_PLAIN);
}

// A time, a timestamp, or a timestamptz as its local time.
static fault append_datetime(text_rows *w, u32 column, span value) {
  const type *t = &w->blocks->columns[column].type;
  const i64 exact = (i64)load_be64(value.at), first = (EPOCH_1900 + FIRST_OF_MARCH_1900 - 1) * DAY;
  if (exact < first || exact > (EPOCH_1900 + END_OF_9999 + 1) * DAY) return append_as_text(w, t, value);
  i64 rounded = first + (i64)((u64)(exact - first + 500) / 1000 * 1000), local = rounded;
  if (t->kind == KIND_TIMESTAMPTZ && w->zone.len) {
    zone_reading zone = read_zone(&w->zone, rounded, &w->period);
    local += zone.offset * SECOND;
    // Without its offset, the time could be read as another instant.
    if (zone.repeats) return append_with_offset(w, t, exact, read_zone(&w->zone, exact, &w->period).offset);
  }
  u64 since = (u64)(local - EPOCH_1900 * DAY), serial = since / DAY, clock = since - serial * DAY;
  bool is_time = t->kind == KIND_TIME;
  if (is_time ? local < 0 || local >= DAY : !shows_day((i64)serial + EPOCH_1900)) return append_as_text(w, t, value);

  if (rounded != exact && !w->report.rounded++)
    w->report.first_rounded = w->report.rows + 1, w->report.rounded_column = column;
  u32 style = (is_time ? STYLE_TIME : STYLE_TIMESTAMP) + (clock % SECOND > 0);
  return append_double(&w->out, t, (is_time ? 0 : (double)serial) + (double)clock / DAY, style);
}

// A session that asks for fewer digits has its floats printed by the server.
COLD static fault append_printed_float(buffer *out, const type *t, span text) {
  u64 bits;
  if (read_float(false, text.at, (u32)text.len, &bits) || !keeps_double(bits))
    return append_string(out, text.at, (u32)text.len, STYLE_PLAIN);
  return append_double(out, t, double_from_bits(bits), STYLE_PLAIN);
}

INLINE fault append_cell(text_rows *w, u32 column, span value) {
  const block_column *c = w->blocks->columns + column;
  const type *t = &c->type;
  buffer *out = &w->out;
  if (t->array) return append_as_text(w, t, value);
  if (unlikely(c->printed) && (c->declared == KIND_FLOAT4 || c->declared == KIND_FLOAT8))
    return append_printed_float(out, t, value);
  if (t->kind <= KIND_JSON) return append_string(out, value.at, (u32)value.len, STYLE_PLAIN);
  fault f = check_size(t, (u32)value.len);
  if (unlikely(f)) return f;
  switch (t->kind) {
  case KIND_BOOL: buffer_append(out, *value.at ? " t=\"b\"><v>1</v></c>" : " t=\"b\"><v>0</v></c>", 19); return OK;
  case KIND_INT2:
  case KIND_INT4:
  case KIND_INT8:
  case KIND_OID: {
    i64 number = load_int(t->kind, value.at, (u32)value.len);
    // The general format shows twelve digits with an exponent.
    if (keeps_whole(number)) return append_whole(out, number, STYLE_WHOLE);
    break;
  }
  case KIND_FLOAT4:
  case KIND_FLOAT8:
    if (value.len == 4 ? keeps_float4(load_be32(value.at)) : keeps_double(load_be64(value.at)))
      return append_number(out, print_float, t, value, STYLE_PLAIN);
    break;
  case KIND_NUMERIC:
    if (keeps_numeric(value)) return append_number(out, print_numeric, t, value, STYLE_PLAIN);
    break;
  case KIND_DATE:
    if (shows_day((i32)load_be32(value.at)))
      return append_whole(out, (i32)load_be32(value.at) - EPOCH_1900, STYLE_DATE);
    break;
  case KIND_TIME:
  case KIND_TIMESTAMP:
  case KIND_TIMESTAMPTZ: return append_datetime(w, column, value);
  default: break;
  }
  return append_as_text(w, t, value);
}

fault print_sheet_heading(text_rows *w, u32 column, const u8 *name, u32 len) {
  w->out.len = 0;
  buffer_append(&w->out, w->labels[column].data, w->labels[column].len);
  buffer_append(&w->out, "1\"", 2);
  return append_string(&w->out, name, len, STYLE_BOLD);
}

fault print_sheet_row(text_rows *w, u32 row, u32 line) {
  buffer *out = &w->out;
  u8 digits[32] = {0};
  u32 count = (u32)(print_unsigned(digits, line) - digits);
  digits[count++] = '"';
  u8 *to = buffer_room(out, 32);
  to = PUT(to, "<row r=\"");
  memcpy(to, digits, 16);
  to[count] = '>';
  buffer_end_at(out, to + count + 1);
  for (u32 i = 0; i < w->blocks->width; i++) {
    span value = w->blocks->columns[i].cells[row];
    if (value.len < 0) continue;
    // The longest label is <c r="XFD.
    to = buffer_room(out, 32);
    memcpy(to, w->labels[i].data, 16);
    memcpy(to += w->labels[i].len, digits, 16);
    buffer_end_at(out, to + count);
    fault f = append_cell(w, i, value);
    if (unlikely(f)) return w->report.column = i, f;
  }
  to = buffer_room(out, 6);
  buffer_end_at(out, PUT(to, "</row>"));
  return OK;
}
