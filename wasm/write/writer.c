#include "writer.h"
#include "escape.h"
#include "plain.h"

#define OUTPUT_TARGET (1u << 20)
// From 128 KiB on, V8 gives a string pages of its own, and making it takes eight times as long.
#define VALUES_TARGET (96u << 10)

static bool may_be_printed(u8 byte) {
  return is_digit(byte) || is_letter(byte) || byte == '+' || byte == '-' || byte == '.' || byte == ':' || byte == ' ';
}

COLD writer *writer_create(dialect d, const plan *p, bool verbatim) {
  writer *w = allocate_zeroed(sizeof *w);
  *w = (writer){.dialect = d, .plan = p, .verbatim = verbatim};
  w->plain_marks =
      !may_be_printed(d.delimiter) &&
      (d.format != FORMAT_CSV || (!may_be_printed(d.quote) && !(d.null.len && may_be_printed(d.null.data[0]))));
  return w;
}

COLD void writer_destroy(void *object) {
  writer *w = object;
  buffer *buffers[] = {&w->dialect.null, &w->out,   &w->row_ends, &w->tags, &w->numbers,
                       &w->bytes,        &w->respelled, &w->binary,   &w->text};
  for (u32 i = 0; i < sizeof buffers / sizeof *buffers; i++) buffer_free(buffers[i]);
  free(w);
}

// Turns a binary cell into text, or a text cell into binary, in the writer's own space.
OUTLINE fault retype_cell(writer *w, const column *c, bool binary, span *cell) {
  buffer *space = binary ? &w->text : &w->binary;
  space->len = 0;
  fault f = (binary ? print_value : parse_value)(&c->type, cell->at, (u32)cell->len, space);
  *cell = (span){space->data, (i32)space->len};
  return f;
}

static fault write_binary_row(writer *w, const batch *b, u32 row) {
  const plan *p = w->plan;
  buffer *out = &w->out;
  store_be16(buffer_room(out, 2), p->count);
  out->len += 2;
  for (u32 i = 0; i < p->count; i++) {
    const column *c = &p->columns[i];
    span cell;
    fault f = fetch_cell(w, c, b, row, &cell);
    // Binary input is checked by way of its text, which also applies the type modifier.
    if (unlikely(holds_binary(c, b)) && cell.len >= 0 && !w->verbatim) f = retype_cell(w, c, true, &cell);

    u32 len = cell.len > 0 ? (u32)cell.len : 0;
    u8 *to = buffer_room(out, 4 + (u64)len);
    u32 start = out->len += 4;
    if (cell.len < 0 || is_free_text(&c->type) || (w->verbatim && holds_binary(c, b))) {
      store_be32(to, (u32)cell.len);
      if (len) copy_bytes(to + 4, cell.at, len);
      out->len += len;
    } else if (likely(!f)) {
      f = parse_value(&c->type, cell.at, len, out);
      store_be32(out->data + start - 4, out->len - start);
    }
    if (unlikely(f)) return w->fault_column = i, f;
  }
  return OK;
}

COLD static span behind_apostrophe(writer *w, span cell) {
  w->binary.len = 0;
  buffer_append_byte(&w->binary, '\'');
  buffer_append(&w->binary, cell.at, (u32)cell.len);
  return (span){w->binary.data, cell.len + 1};
}

// Whether the column's values can be printed straight into the output. An array adds only commas and
// braces, unless its elements are dates or times, which it may quote.
INLINE bool needs_no_escape(const writer *w, const dialect *d, const column *c) {
  if (!w->plain_marks || !prints_plainly(c->type.kind) || c->flags) return false;
  return !c->type.array || (d->format == FORMAT_TEXT && d->delimiter == '\t' && c->type.kind <= KIND_UUID);
}

INLINE fault write_delimited_row(writer *w, const dialect *d, const batch *b, u32 row) {
  const plan *p = w->plan;
  buffer *out = &w->out;
  for (u32 i = 0; i < p->count; i++) {
    const column *c = &p->columns[i];
    span cell;
    fault f = fetch_cell(w, c, b, row, &cell);
    bool binary = holds_binary(c, b), printed = false;
    if (cell.len >= 0 && !f && (binary || !(w->verbatim || is_free_text(&c->type)))) {
      if (!binary) f = retype_cell(w, c, false, &cell);
      printed = needs_no_escape(w, d, c);
      if (!f) f = printed ? print_value(&c->type, cell.at, (u32)cell.len, out) : retype_cell(w, c, true, &cell);
    }
    if (unlikely(f)) return w->fault_column = i, f;

    if (unlikely(c->flags & COLUMN_ESCAPE_FORMULA) && cell.len > 0 && is_formula(cell.at, (u32)cell.len))
      cell = behind_apostrophe(w, cell);
    u8 *to = printed ? buffer_room(out, 1) : write_escaped(d, out, cell, c->flags & COLUMN_FORCE_QUOTE, p->count == 1);
    *to = d->delimiter;
    buffer_end_at(out, to + 1);
  }
  if (p->count) out->data[out->len - 1] = '\n';
  else buffer_append_byte(out, '\n');
  return OK;
}

COLD static void add_notes(writer *w, double line) {
  for (u32 i = 0; i < NOTE_KINDS; i++)
    if ((w->row_notes >> i & 1) && !w->notes[i].count++) w->notes[i].first_line = line;
}

fault writer_write(writer *w, const batch *b, u32 *row, u32 end) {
  const dialect d = w->dialect;
  w->out.len = w->row_ends.len = w->tags.len = w->numbers.len = w->bytes.len = 0;
  u32 *row_end = (u32 *)(void *)buffer_room(&w->row_ends, 4 * (u64)b->rows);
  buffer_room(&w->out, 0);
  fault f = OK;
  u32 at = *row, target = d.format == FORMAT_VALUES ? VALUES_TARGET : OUTPUT_TARGET;
  if (d.format != FORMAT_BINARY && plan_is_plain(w, b))
    at = (d.format == FORMAT_VALUES ? write_plain_values : write_plain_delimited)(w, b, at, end, target);
  for (; at < end && w->out.len + w->bytes.len < target; at++) {
    u32 row_start = w->out.len, tags_start = w->tags.len;
    w->row_notes = 0;
    f = d.format == FORMAT_BINARY   ? write_binary_row(w, b, at)
        : d.format == FORMAT_VALUES ? write_values_row(w, b, at)
                                    : write_delimited_row(w, &d, b, at);
    if (unlikely(f)) {
      w->out.len = row_start;
      w->tags.len = tags_start;
      break;
    }
    if (unlikely(w->row_notes)) add_notes(w, b->records[at].line);
    *row_end++ = w->out.len;
  }
  *row = at;
  if (d.format == FORMAT_VALUES) finish_values(w);
  return f;
}
