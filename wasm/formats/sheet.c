#include "sheet.h"
#include "../simd/simd.h"
#include "../types/digits.h"
#include "../utf8.h"
#include "xml.h"
#include <stdlib.h>

// Inside this file, the status of a unit that was scanned whole.
#define SCANNED SHEET_ROWS

// The text of a formula that was never calculated, by which `dialect.values` can replace it.
#define UNSAVED_TEXT "#UNSAVED!"
#define MAX_CODE_BYTES 1024

// Rewrites a number as the style's format shows it, and returns the new length. 0 leaves it as it is.
#ifdef __wasm__
__attribute__((import_module("env"), import_name("show_code"))) u32 show_code(u32 style, u8 *text, u32 len, u32 room);
#else
// A native build, which only tests use, has no library of number formats.
INLINE u32 show_code(u32 style, u8 *text, u32 len, u32 room) {
  return (void)style, (void)text, (void)len, (void)room, 0;
}
#endif

typedef struct {
  u32 column, at, len;
  cell_kind kind;
  bool shared;
} found_cell;

COLD scanner *scanner_create(workbook *book, u32 max_row_bytes, u32 first_line, u32 end_line, u32 first_column,
                             u32 width) {
  scanner *s = allocate_zeroed(sizeof *s);
  s->book = book;
  s->max_row_bytes = max_row_bytes;
  s->next_line = s->first_line = first_line;
  s->end_line = end_line;
  s->first_column = first_column;
  s->width = min_u32(width, MAX_COLUMNS);
  buffer_room(&s->input, 0);
  buffer_room(&s->found, 0);
  buffer_room(&s->values, 0);
  buffer_room(&s->found_above, 0);
  buffer_room(&s->values_above, 0);
  buffer_room(&book->strings, 0);
  return s;
}

COLD void scanner_destroy(scanner *s) {
  rows_free(&s->rows);
  buffer_free(&s->input);
  buffer_free(&s->found);
  buffer_free(&s->values);
  buffer_free(&s->found_above);
  buffer_free(&s->values_above);
  buffer_free(&s->spare);
  for (u32 i = 0; s->merged && i < s->width; i++) buffer_free(&s->merged[i].text);
  free(s->merged);
  free(s);
}

u8 *scanner_add_input(scanner *s, u32 len, bool last) {
  s->input.len -= s->consumed;
  if (s->consumed) memmove(s->input.data, s->input.data + s->consumed, s->input.len);
  s->consumed = 0;
  s->input_ended = last;
  u8 *room = buffer_room(&s->input, len);
  s->input.len += len;
  return room;
}

INLINE sheet_status from_xml(xml_status status) {
  return status == XML_SHORT ? SHEET_NEEDS_INPUT : status == XML_DOCTYPE ? SHEET_DOCTYPE : SHEET_MALFORMED;
}

// The UTF-16 unit that _xHHHH_ at `p` stands for, or 0.
static u32 escaped_unit(const u8 *p, const u8 *end) {
  if (end - p < 7 || p[0] != '_' || p[1] != 'x' || p[6] != '_') return 0;
  u32 unit = 0;
  for (u32 i = 2; i < 6; i++) {
    if (hex_value(p[i]) < 0) return 0;
    unit = unit << 4 | (u32)hex_value(p[i]);
  }
  return unit;
}

// Excel writes a character that XML cannot hold as _x000D_. The escape stays as it is if PostgreSQL cannot hold the
// character either: a zero, or half a surrogate pair.
COLD static void unescape(buffer *out, u32 start) {
  buffer plain = {0};
  for (const u8 *at = out->data + start, *end = out->data + out->len; at < end;) {
    u32 unit = escaped_unit(at, end), low = unit >> 10 == 0x36 ? escaped_unit(at + 7, end) : 0;
    if (low >> 10 == 0x37) utf8_append(&plain, 0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff)), at += 14;
    else if (unit && unit >> 11 != 0x1b) utf8_append(&plain, unit), at += 7;
    else buffer_append_byte(&plain, *at++);
  }
  out->len = start;
  buffer_append(out, plain.data, plain.len);
  buffer_free(&plain);
}

static sheet_status finish_text(buffer *out, u32 start) {
  u32 len = out->len - start;
  if (!utf8_is_valid(out->data + start, len)) return SHEET_BAD_ENCODING;
  if (find_stop(out->data + start, len, (stop_bytes){'_', '_', '_', '_'}) < len) unescape(out, start);
  return SCANNED;
}

// Reads the inside of an <si> or <is>: every <t>, except those of a phonetic run, which only show the pronunciation.
static sheet_status take_string(cursor *c, buffer *out) {
  u32 start = out->len;
  bool phonetic = false;
  for (xml_tag tag;;) {
    xml_status status = xml_take_tag(c, &tag);
    if (status) return from_xml(status);
    if (SAME(tag.name, "si") || SAME(tag.name, "is")) return tag.closing ? finish_text(out, start) : SHEET_MALFORMED;
    if (SAME(tag.name, "c")) return SHEET_MALFORMED;
    if (tag.empty) continue;
    if (SAME(tag.name, "rPh")) phonetic = !tag.closing;
    if (SAME(tag.name, "t") && !tag.closing && !phonetic && (status = xml_take_text(c, out))) return from_xml(status);
  }
}

// UINT32_MAX unless the text is up to nine digits.
INLINE u32 read_index(span text) {
  u32 index = 0;
  if (text.len < 1 || text.len > 9) return UINT32_MAX;
  for (i32 i = 0; i < text.len; i++) {
    if (!is_digit(text.at[i])) return UINT32_MAX;
    index = index * 10 + (text.at[i] - '0');
  }
  return index;
}

// From 0 for A1. Too large if the reference has no letters, or too many.
INLINE u32 column_of(span reference) {
  u32 column = 0;
  for (i32 i = 0; i < reference.len && i < 4 && is_letter(reference.at[i]); i++)
    column = column * 26 + (reference.at[i] & 31);
  return column - 1;
}

INLINE column_use use_of(const scanner *s, u32 column) {
  return column - s->first_column < s->width ? s->uses[column - s->first_column] : FOR_UNTYPED;
}

NOINLINE static void apply_format(buffer *values, u32 style, found_cell *cell) {
  buffer_room(values, MAX_CODE_BYTES);
  u32 len = show_code(style, values->data + cell->at, values->len - cell->at, MAX_CODE_BYTES);
  if (len) values->len = cell->at + len, cell->kind = CELL_CODE;
}

// Makes a value of the cell's text, which is the last in `values`.
INLINE sheet_status interpret(scanner *s, const xml_tag *tag, bool formula, found_cell *cell) {
  const workbook *book = s->book;
  buffer *values = &s->values;
  span text = {values->data + cell->at, (i32)(values->len - cell->at)};
  sheet_status status = SCANNED;
  if (SAME(tag->t, "s")) {
    const u32 *ends = (const u32 *)(void *)book->string_ends.data;
    cursor digits = trimmed(text.at, (u32)text.len);
    u32 index = read_index((span){digits.at, (i32)(digits.end - digits.at)});
    if (index >= book->string_ends.len / 4) return SHEET_BAD_CELL;
    values->len = cell->at;
    cell->shared = true;
    cell->at = index ? ends[index - 1] : 0;
    cell->len = ends[index] - cell->at;
    return SCANNED;
  }
  if (tag->t.len <= 0 || SAME(tag->t, "n")) {
    u32 style = tag->s.len < 0 ? 0 : read_index(tag->s);
    u8 shown = style < book->styles.len ? book->styles.data[style] : SHOWN_NUMBER;
    column_use use = shown ? use_of(s, cell->column) : FOR_NOTHING;
    number_context context = {shown, (u8)use, book->from_1904, formula};
    // Some programs save text, or NaN, with no type.
    if (!show_number(values, cell->at, context, &cell->kind)) status = finish_text(values, cell->at);
    else if (shown >= SHOWN_DECORATED && (use == FOR_TEXT || (use == FOR_UNTYPED && shown == SHOWN_CODE)))
      apply_format(values, style, cell);
  } else if (SAME(tag->t, "b")) {
    bool is_true = SAME(text, "1") || SAME(text, "true");
    if (!is_true && !SAME(text, "0") && !SAME(text, "false")) return SHEET_BAD_CELL;
    values->len = cell->at;
    buffer_append_text(values, is_true ? "true" : "false");
    cell->kind = CELL_BOOLEAN;
  } else {
    status = finish_text(values, cell->at);
    if (SAME(tag->t, "e")) cell->kind = CELL_ERROR, s->may_have_errors = true;
    else if (SAME(tag->t, "d")) cell->kind = show_iso_date(values, cell->at);
  }
  cell->len = values->len - cell->at;
  return status;
}

INLINE sheet_status add_cell(scanner *s, const found_cell *cell) {
  found_cell *room = (found_cell *)(void *)buffer_room(&s->found, sizeof *cell);
  if (cell->column >= SHEET_COLUMNS || (s->found.len && room[-1].column >= cell->column)) return SHEET_BAD_CELL;
  *room = *cell;
  s->found.len += sizeof *cell;
  return SCANNED;
}

// The value of an attribute and all that follows it, or nothing. `name` ends with its equals sign.
static cursor attribute_of(const xml_tag *tag, const char *name, u32 len) {
  u8 first = (u8)*name;
  for (cursor c = tag->attributes;; c.at++) {
    c.at += find_stop(c.at, (u32)(c.end - c.at), (stop_bytes){first, first, first, first});
    if ((u32)(c.end - c.at) <= len) return (cursor){c.end, c.end};
    if (!memcmp(c.at, name, len)) return (cursor){c.at + len + 1, c.end};
  }
}

// Takes a reference such as B7, and returns its line.
static u32 take_reference(cursor *c, u32 *column) {
  *column = column_of((span){c->at, (i32)(c->end - c->at)});
  while (is_letter(peek(c))) c->at++;
  u64 line = 0;
  take_digits(c, &line);
  return (u32)line;
}

// An array formula is written only in the first cell of its range.
COLD static void begin_array(scanner *s, const xml_tag *formula) {
  cursor ref = attribute_of(formula, "ref=", 4);
  u32 first, last;
  take_reference(&ref, &first);
  if (!take(&ref, ':')) return;
  u32 last_line = take_reference(&ref, &last);
  if (last_line > s->arrays_until) s->arrays_until = last_line;
  for (u32 i = first > s->first_column ? first - s->first_column : 0;
       i < s->width && s->first_column + i <= last && s->array_ends[i] < s->open_line; i++)
    s->array_ends[i] = last_line;
}

INLINE bool is_in_array(const scanner *s, u32 column) {
  u32 i = column - s->first_column;
  return i < s->width && s->array_ends[i] && s->open_line <= s->array_ends[i];
}

COLD static sheet_status add_unsaved(scanner *s, u32 column) {
  found_cell cell = {.column = column, .at = s->values.len, .kind = CELL_UNSAVED};
  // While the table is still being looked for, the cell must pass for a value of any type.
  buffer_append_text(&s->values, s->width ? UNSAVED_TEXT : "#N/A");
  cell.len = s->values.len - cell.at;
  s->may_have_errors = true;
  return add_cell(s, &cell);
}

// For the columns that the open row has no cell in. openpyxl writes none for the rest of an array formula's range.
COLD static sheet_status add_missing_results(scanner *s, u32 from, u32 end) {
  sheet_status status = SCANNED;
  if (!s->book->uncalculated) return status;
  for (u32 column = from; !status && column < min_u32(end, s->first_column + s->width); column++)
    if (is_in_array(s, column)) status = add_unsaved(s, column);
  return status;
}

// The inside of a <c>.
INLINE sheet_status take_cell(scanner *s, cursor *c, const xml_tag *opening, u32 column) {
  found_cell cell = {.column = column, .at = s->values.len};
  bool formula = is_in_array(s, column), saved = false, inline_string = false;
  for (xml_tag tag;;) {
    xml_status status = xml_take_tag(c, &tag);
    if (unlikely(status)) return from_xml(status);
    if (SAME(tag.name, "c") && tag.closing) break;
    if (SAME(tag.name, "v") && !tag.closing && !inline_string) {
      saved = true;
      if (!tag.empty && (status = xml_take_text(c, &s->values))) return from_xml(status);
    } else if (SAME(tag.name, "is") && !tag.closing && !tag.empty) {
      inline_string = true;
      s->values.len = cell.at;
      sheet_status outcome = take_string(c, &s->values);
      if (outcome) return outcome;
    } else if (SAME(tag.name, "f")) {
      formula = true;
      if (SAME(tag.t, "array")) begin_array(s, &tag);
    } else if (SAME(tag.name, "c") || SAME(tag.name, "row")) {
      return SHEET_MALFORMED;
    }
  }
  cell.len = s->values.len - cell.at;
  // A formula may have an empty string as its result. An empty number means that it was never calculated.
  bool is_placeholder = s->book->uncalculated && cell.len == 1 && s->values.data[cell.at] == '0' &&
                        (opening->t.len <= 0 || SAME(opening->t, "n"));
  if (formula && !inline_string && (cell.len ? is_placeholder : !(saved && SAME(opening->t, "str")))) {
    s->values.len = cell.at;
    return add_unsaved(s, column);
  }
  sheet_status status = cell.len && !inline_string ? interpret(s, opening, formula, &cell) : SCANNED;
  // An empty cell is left out, unless it spells out an empty string of its own.
  return status || !(cell.len || (inline_string && !formula)) ? status : add_cell(s, &cell);
}

// Nearly every cell has the form <c r="B2" s="1" t="s"><v>7</v></c>, and can be read without the tokenizer. False for
// any other form. No part of it is longer than a vector or two, so one check of the length serves for all.
INLINE bool take_usual_cell(cursor *c, xml_tag *tag, span *value) {
  const u8 *at = c->at;
  if (c->end - at < 128 || memcmp(at, "<c", 2)) return false;
  at += 2;
  span *attributes[] = {&tag->r, &tag->s, &tag->t};
  static const char openings[][5] = {" r=\"", " s=\"", " t=\""};
#pragma clang loop unroll(full)
  for (u32 i = 0; i < 3; i++) {
    *attributes[i] = NULL_SPAN;
    if (memcmp(at, openings[i], 4)) continue;
    u32 len = find_stop(at + 4, 16, (stop_bytes){'"', '"', '"', '"'});
    if (len == 16) return false;
    *attributes[i] = (span){at + 4, (i32)len};
    at += len + 5;
  }
  if (memcmp(at, "><v>", 4)) return false;
  *value = (span){at + 4, (i32)find_stop(at + 4, 32, (stop_bytes){'<', '&', '\r', '<'})};
  at += 4 + value->len;
  if (!value->len || memcmp(at, "</v></c>", 8)) return false;
  c->at = at + 8;
  return true;
}

INLINE sheet_status add_usual_cell(scanner *s, const xml_tag *tag, span value, u32 column) {
  found_cell cell = {.column = column, .at = s->values.len};
  copy_bytes(buffer_room(&s->values, 32), value.at, (u32)value.len);
  s->values.len += (u32)value.len;
  sheet_status status = interpret(s, tag, false, &cell);
  return status || !cell.len ? status : add_cell(s, &cell);
}

static sheet_status take_row(scanner *s, cursor *c) {
  for (u32 column = 0;;) {
    xml_tag tag;
    span value;
    bool near_array = unlikely(s->open_line <= s->arrays_until);
    bool usual = !near_array && take_usual_cell(c, &tag, &value);
    if (!usual) {
      xml_status status = xml_take_tag(c, &tag);
      if (unlikely(status)) return from_xml(status);
      if (SAME(tag.name, "row"))
        return !tag.closing ? SHEET_MALFORMED : near_array ? add_missing_results(s, column, SHEET_COLUMNS) : SCANNED;
      if (!SAME(tag.name, "c")) continue;
      if (tag.closing) return SHEET_MALFORMED;
    }
    u32 next = column;
    if (tag.r.len > 0) column = column_of(tag.r);
    if (near_array && add_missing_results(s, next, column + tag.empty)) return SHEET_BAD_CELL;
    sheet_status outcome = usual       ? add_usual_cell(s, &tag, value, column)
                           : tag.empty ? SCANNED
                                       : take_cell(s, c, &tag, column);
    if (unlikely(outcome)) return outcome;
    column++;
  }
}

INLINE const u8 *text_of(const scanner *s, const found_cell *cell) {
  return (cell->shared ? s->book->strings.data : s->values.data) + cell->at;
}

static bool is_blank(const scanner *s, const found_cell *cell) {
  cursor c = trimmed(text_of(s, cell), cell->len);
  return at_end(&c);
}

static void add_to(remark *t, u32 line, u32 count) {
  if (!t->count) t->first_line = line;
  t->count += count;
}

// Adds the cell to the row's CSV, and returns where its value lies.
INLINE u32 write_cell(rows *r, const u8 *text, u32 len, bool exact) {
  u8 *to = buffer_room(&r->text, 2 * (u64)len + 3);
  u32 at = r->text.len;
  if (likely(len && copy_until(to, text, len, (stop_bytes){',', '"', '\n', '\r'}) == len)) {
    r->text.len += len;
  } else {
    *to++ = '"';
    for (u32 i = 0; i < len; i++)
      if ((*to++ = text[i]) == '"') *to++ = '"', exact = true;
    *to++ = '"';
    buffer_end_at(&r->text, to);
    at++;
  }
  if (!exact) return at;
  copy_bytes(buffer_room(&r->aside, len), text, len);
  r->aside.len += len;
  return ASIDE | (r->aside.len - len);
}

static void write_row(scanner *s, u32 line, u32 first_column, bool in_table) {
  rows *r = &s->rows;
  const found_cell *cell = (found_cell *)(void *)s->found.data, *end = cell + s->found.len / sizeof *cell;
  while (cell < end && cell->column < first_column) cell++;
  placed_cell *placed = rows_open(r);
  u32 start = r->text.len;
  for (u32 i = 0; i < r->width; i++) {
    if (i) *buffer_room(&r->text, 1) = ',', r->text.len++;
    placed[i] = (placed_cell){0, -1};
    if (cell == end || cell->column != first_column + i) continue;
    placed[i] = (placed_cell){write_cell(r, text_of(s, cell), cell->len, cell->kind > CELL_UNSAVED), (i32)cell->len};
    if (in_table && cell->len) s->held[i] |= (u16)(1 << cell->kind);
    cell++;
  }
  rows_commit(r, start, line);
}

// Where the open row's values lie.
typedef struct {
  u32 first, end; // Columns. Both are 0 for a blank row.
  u64 bytes;
} extent;

static extent extent_of(const scanner *s) {
  const found_cell *first = (found_cell *)(void *)s->found.data, *end = first + s->found.len / sizeof *first;
  u64 bytes = 0;
  for (const found_cell *cell = first; cell < end; cell++) bytes += cell->len;
  if (bytes > s->max_row_bytes) return (extent){.bytes = bytes};
  if (s->book->exported && first < end) return (extent){first->column, end[-1].column + 1, bytes};
  while (first < end && is_blank(s, first)) first++;
  while (first < end && is_blank(s, end - 1)) end--;
  return first < end ? (extent){first->column, end[-1].column + 1, bytes} : (extent){0};
}

INLINE found_cell *first_in(const buffer *found) { return (found_cell *)(void *)found->data; }
INLINE found_cell *end_of(const buffer *found) { return first_in(found) + found->len / sizeof(found_cell); }

// Whether the open row lacks a value where the row above has one.
static bool has_gap(const scanner *s) {
  const found_cell *cell = first_in(&s->found), *end = end_of(&s->found);
  for (const found_cell *above = first_in(&s->found_above); above < end_of(&s->found_above); above++) {
    while (cell < end && cell->column < above->column) cell++;
    if (above->len && (cell == end || cell->column != above->column || !cell->len)) return true;
  }
  return false;
}

// Keeps the values of the ranges that begin in the row above. One that begins above the data has none.
static void begin_merges(scanner *s, u32 line) {
  const merge *merges = (merge *)(void *)s->book->merges.data;
  const found_cell *above = first_in(&s->found_above), *end = end_of(&s->found_above);
  for (; s->next_merge < s->book->merges.len / sizeof(merge) && merges[s->next_merge].first_line < line;
       s->next_merge++) {
    const merge *range = merges + s->next_merge;
    if (range->first_line != s->line_above || range->column - s->first_column >= s->width) continue;
    while (above < end && above->column < range->column) above++;
    if (above == end || above->column != range->column) continue;
    if (!s->merged) s->merged = allocate_zeroed(s->width * sizeof *s->merged);
    merged_value *value = s->merged + (range->column - s->first_column);
    value->text.len = 0;
    buffer_append(&value->text, (above->shared ? s->book->strings.data : s->values_above.data) + above->at, above->len);
    value->kind = above->kind;
    value->last_line = range->last_line;
    if (range->last_line > s->merged_until) s->merged_until = range->last_line;
    above++;
  }
}

INLINE void swap(buffer *a, buffer *b) {
  buffer held = *a;
  *a = *b, *b = held;
}

// Gives each empty cell of the open row the value of the range that it is in.
static void fill_merges(scanner *s, u32 line) {
  const found_cell *cell = first_in(&s->found), *end = end_of(&s->found);
  s->spare.len = 0;
  for (u32 i = 0; i < s->width; i++) {
    const merged_value *value = s->merged + i;
    u32 column = s->first_column + i;
    if (value->last_line < line) continue;
    while (cell < end && cell->column < column) buffer_append(&s->spare, cell++, sizeof *cell);
    if (cell < end && cell->column == column) {
      if (cell->len) continue;
      cell++;
    }
    found_cell copy = {column, s->values.len, value->text.len, value->kind, false};
    buffer_append(&s->values, value->text.data, value->text.len);
    buffer_append(&s->spare, &copy, sizeof copy);
  }
  while (cell < end) buffer_append(&s->spare, cell++, sizeof *cell);
  swap(&s->found, &s->spare);
  s->may_have_errors = true;
}

static bool find_cell_errors(scanner *s) {
  bool any = false;
  memset(s->cell_errors, 0, s->width);
  for (const found_cell *cell = first_in(&s->found); cell < end_of(&s->found); cell++) {
    u32 i = cell->column - s->first_column;
    if (i < s->width && s->uses[i] != FOR_NOTHING && (cell->kind == CELL_ERROR || cell->kind == CELL_UNSAVED))
      s->cell_errors[i] = (u8)cell->kind, any = true;
  }
  return any;
}

static bool is_hidden(const xml_tag *row) {
  cursor value = attribute_of(row, "hidden=", 7);
  return peek(&value) == '1' || peek(&value) == 't';
}

INLINE cursor unread(const scanner *s) { return (cursor){s->input.data + s->consumed, s->input.data + s->input.len}; }
INLINE void consume(scanner *s, const cursor *c) { s->consumed = (u32)(c->at - s->input.data); }

// A row that cannot join the batch waits, and is the first of the next.
static sheet_status gather_rows(scanner *s) {
  for (cursor c = unread(s); !rows_are_full(&s->rows); consume(s, &c)) {
    xml_tag tag;
    xml_status status = xml_take_tag(&c, &tag);
    if (status) return from_xml(status);
    bool is_row = s->in_data && SAME(tag.name, "row") && !tag.closing;
    if (!is_row) {
      if (s->in_data && (SAME(tag.name, "c") || SAME(tag.name, "row"))) return SHEET_MALFORMED;
      if (SAME(tag.name, "sheetData")) s->in_data = !tag.closing && !tag.empty;
      if (!SAME(tag.name, "worksheet") || !(tag.closing || tag.empty)) continue;
      return s->in_data ? SHEET_MALFORMED : SHEET_DONE;
    }
    u32 line = tag.r.len > 0 ? read_index(tag.r) : s->line + 1;
    if (line == UINT32_MAX) return SHEET_MALFORMED;
    s->found.len = s->values.len = 0;
    s->may_have_errors = false;
    s->open_line = line;
    sheet_status outcome = tag.empty ? SCANNED : take_row(s, &c);
    extent filled = outcome ? (extent){0} : extent_of(s);
    bool wanted = line >= s->first_line && line < s->end_line;
    // A row with nothing of its own stays blank: it is only the lower part of the row above.
    if (s->fills_merges && wanted && filled.end) {
      if (!s->book->has_merges && has_gap(s)) return SHEET_NEEDS_MERGES;
      begin_merges(s, line);
      if (s->merged && line <= s->merged_until) fill_merges(s, line), filled = extent_of(s);
    }
    if (filled.bytes > s->max_row_bytes) outcome = SHEET_ROW_TOO_LARGE;
    bool alone = wanted && filled.end && (filled.first < s->first_column || filled.end > s->first_column + s->width);
    bool has_errors = s->may_have_errors && wanted && !outcome && find_cell_errors(s);
    if (s->rows.count && (outcome || alone || has_errors)) return SHEET_ROWS;
    if (outcome != SHEET_NEEDS_INPUT) s->line = line;
    if (outcome) return outcome;
    if (!wanted || !(filled.end || (s->book->exported && s->width))) continue;

    if (line > s->next_line) add_to(&s->remarks.blank_rows, s->next_line, line - s->next_line);
    s->next_line = line + 1;
    if (is_hidden(&tag)) add_to(&s->remarks.hidden_rows, line, 1);
    if (alone) rows_clear(&s->rows, filled.end);
    write_row(s, line, alone ? 0 : s->first_column, !alone);
    if (s->fills_merges) swap(&s->found, &s->found_above), swap(&s->values, &s->values_above), s->line_above = line;
    if (alone) return consume(s, &c), s->width ? SHEET_STRAY_ROW : SHEET_ROWS;
    if (has_errors) return consume(s, &c), SHEET_ERROR_ROW;
  }
  return SHEET_ROWS;
}

static sheet_status gather_strings(scanner *s) {
  buffer *strings = &s->book->strings;
  for (cursor c = unread(s);; consume(s, &c)) {
    xml_tag tag;
    xml_status status = xml_take_tag(&c, &tag);
    if (status) return from_xml(status);
    if (SAME(tag.name, "sst") && (tag.closing || tag.empty)) return SHEET_DONE;
    if (!SAME(tag.name, "si")) continue;
    u32 start = strings->len;
    sheet_status outcome = tag.closing ? SHEET_MALFORMED : tag.empty ? SCANNED : take_string(&c, strings);
    if (outcome) return strings->len = start, outcome;
    buffer_append(&s->book->string_ends, &strings->len, 4);
  }
}

static int compare_merges(const void *left, const void *right) {
  const merge *a = left, *b = right;
  if (a->first_line != b->first_line) return a->first_line < b->first_line ? -1 : 1;
  return (a->column > b->column) - (a->column < b->column);
}

static sheet_status gather_merges(scanner *s) {
  buffer *merges = &s->book->merges;
  cursor c = unread(s);
  // Skips the rows by searching for the rarest letter of <mergeCells>. A cell with that word only ends the search
  // early.
  for (; !s->at_merges; c.at++) {
    c.at += find_stop(c.at, (u32)(c.end - c.at), (stop_bytes){'g', 'g', 'g', 'g'});
    if (c.end - c.at < 7) return consume(s, &c), s->input_ended ? SHEET_DONE : SHEET_NEEDS_INPUT;
    s->at_merges = !memcmp(c.at, "geCells", 7);
  }
  for (xml_tag tag;;) {
    consume(s, &c);
    xml_status status = xml_take_tag(&c, &tag);
    if (status) return from_xml(status);
    if (SAME(tag.name, "worksheet")) break;
    if (!SAME(tag.name, "mergeCell")) continue;
    cursor ref = attribute_of(&tag, "ref=", 4);
    merge range;
    u32 last_column;
    range.first_line = take_reference(&ref, &range.column);
    range.last_line = take(&ref, ':') ? take_reference(&ref, &last_column) : 0;
    if (range.last_line > range.first_line) buffer_append(merges, &range, sizeof range);
  }
  if (merges->len) qsort(merges->data, merges->len / sizeof(merge), sizeof(merge), compare_merges);
  return SHEET_DONE;
}

static sheet_status scan(scanner *s, sheet_status gather(scanner *)) {
  rows_clear(&s->rows, s->width);
  if (s->done) return SHEET_DONE;
  if (!s->input_ended && s->input.len - s->consumed < s->retry_at) return SHEET_NEEDS_INPUT;
  sheet_status status = gather(s);
  s->retry_at = 0;
  // Whatever stopped the batch is met again by the next call.
  if (s->rows.count)
    return rows_seal(&s->rows), status == SHEET_STRAY_ROW || status == SHEET_ERROR_ROW ? status : SHEET_ROWS;
  if (status == SHEET_NEEDS_INPUT) {
    u32 open = s->input.len - s->consumed;
    s->retry_at = 2 * open;
    // Tags and references make a row's XML several times as long as its values.
    if (open > 8 * (u64)s->max_row_bytes + (1 << 20) || open > 1u << 29) status = SHEET_ROW_TOO_LARGE;
    else if (s->input_ended) status = SHEET_CUT_OFF;
  }
  s->done = status != SHEET_NEEDS_INPUT && status != SHEET_NEEDS_MERGES;
  return status;
}

sheet_status scan_strings(scanner *s) { return scan(s, gather_strings); }
sheet_status scan_merges(scanner *s) { return s->book->has_merges = true, scan(s, gather_merges); }
sheet_status scan_rows(scanner *s) { return scan(s, gather_rows); }
