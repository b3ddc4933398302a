#include "rewrite.h"
#include "../simd/simd.h"
#include "../types/digits.h"
#include "json_text.h"

#define OUTPUT_TARGET (256u << 10)

COLD rewriter *rewriter_create(rewrite_target target, u32 width) {
  rewriter *w = allocate_zeroed(sizeof *w + width * sizeof(rewrite_column));
  w->long_column = -1;
  w->target = target;
  w->width = width;
  buffer_room(&w->input, 0);
  return w;
}

COLD void rewriter_destroy(rewriter *w) {
  for (u32 i = 0; i < w->width; i++) buffer_free(&w->columns[i].label);
  buffer_free(&w->out);
  buffer_free(&w->input);
  buffer_free(&w->field);
  buffer_free(&w->element);
  free(w);
}

u8 *rewriter_add_input(rewriter *w, u32 len) {
  w->input.len -= w->consumed;
  w->searched -= w->consumed;
  if (w->consumed) memmove(w->input.data, w->input.data + w->consumed, w->input.len);
  w->consumed = 0;
  u8 *room = buffer_room(&w->input, len);
  w->input.len += len;
  return room;
}

static span take_field(rewriter *w, cursor *line) {
  const u8 *at = line->at, *end = at + find_stop(at, (u32)(line->end - at), (stop_bytes){'\t', '\t', '\t', '\t'});
  u32 len = (u32)(end - at);
  line->at = end + (end < line->end);
  if (find_stop(at, len, (stop_bytes){'\\', '\\', '\\', '\\'}) == len) return (span){at, (i32)len};
  if (len == 2 && at[0] == '\\' && at[1] == 'N') return NULL_SPAN;
  static const char letters[] = "btnvfr";
  u8 *start = buffer_room(&w->field, len), *to = start;
  for (; at < end; at++) {
    const char *letter = *at == '\\' && at + 1 < end ? memchr(letters, *++at, 6) : NULL;
    *to++ = letter ? (u8)('\b' + (letter - letters)) : *at;
  }
  return (span){start, (i32)(to - start)};
}

static void write_object(rewriter *w, cursor line) {
  buffer *out = &w->out;
  if (w->target == TO_JSON_ELEMENTS) buffer_append_text(out, w->rows ? ",\n" : "\n");
  buffer_append_byte(out, '{');
  for (const rewrite_column *c = w->columns; c < w->columns + w->width; c++) {
    span field = take_field(w, &line);
    if (c > w->columns) buffer_append_byte(out, ',');
    buffer_append(out, c->label.data, c->label.len);
    if (field.len < 0) buffer_append(out, "null", 4);
    else if (!c->array_delimiter) append_json_value(out, c->kind, field.at, (u32)field.len);
    else append_json_array(out, c->kind, c->array_delimiter, (cursor){field.at, field.at + field.len}, &w->element);
  }
  buffer_append_text(out, w->target == TO_NDJSON ? "}\n" : "}");
}

static bool write_sheet_row(rewriter *w, cursor line, u32 number, bool heading) {
  buffer *out = &w->out;
  u8 digits[32];
  u32 count = (u32)(print_unsigned(digits, number) - digits);
  digits[count++] = '"';
  buffer_append(out, "<row r=\"", 8);
  buffer_append(out, digits, count);
  buffer_append_byte(out, '>');
  for (const rewrite_column *c = w->columns; c < w->columns + w->width; c++) {
    span field = take_field(w, &line);
    if (field.len < 0) continue;
    buffer_append(out, "<c r=\"", 6);
    buffer_append(out, c->label.data, c->label.len);
    buffer_append(out, digits, count);
    if (!append_sheet_cell(out, c->array_delimiter || heading ? KIND_TEXT : c->kind, field.at, (u32)field.len, heading))
      return w->long_column = (double)(c - w->columns), false;
  }
  buffer_append(out, "</row>", 6);
  return true;
}

u32 rewrite_rows(rewriter *w, u32 most, u32 line, bool heading) {
  u32 count = 0;
  for (w->out.len = 0; count < most && w->out.len < OUTPUT_TARGET; count++, w->rows++) {
    const u8 *input = w->input.data;
    w->searched += find_stop(input + w->searched, w->input.len - w->searched, (stop_bytes){'\n', '\n', '\n', '\n'});
    if (w->searched == w->input.len) break;
    cursor text = {input + w->consumed, input + w->searched};
    if (w->target != TO_SHEET) write_object(w, text);
    else if (!write_sheet_row(w, text, line + count, heading)) break;
    w->consumed = ++w->searched;
  }
  return count;
}
