// The splitter of JSON arrays gives the same lines however its input is cut, and valid ones for a valid
// array. Each line of the same bytes, parsed as a typed value, is printed as valid JSON and as well-formed
// XML. A binary form that has been damaged may be refused, and does no harm.
#include "../../types/json.h"
#include "../../formats/json_split.h"
#include "../../formats/text_rows.h"
#include "../../formats/xml.h"
#include "../../utf8.h"
#include "../harness.h"

static buffer split_all(cursor c, u32 cuts, split_status *status) {
  splitter s = {0};
  buffer lines = buffer_of("", 0);
  for (*status = SPLIT_NEEDS_INPUT; !at_end(&c) && !*status; c.at += (u32)s.used) {
    *status = split_json(&s, c.at, next_cut(&cuts, (u32)(c.end - c.at)));
    // How much space stands for an indent depends on the cuts.
    for (u32 i = 0; i < s.out.len; i++)
      if (s.out.data[i] != ' ' || !lines.len || lines.data[lines.len - 1] != ' ')
        buffer_append_byte(&lines, s.out.data[i]);
  }
  buffer_free(&s.out);
  return lines;
}

static void check_lines_are_json(const buffer *lines) {
  for (const u8 *at = lines->data, *end; at < lines->data + lines->len; at = end + 1) {
    CHECK((end = memchr(at, '\n', (size_t)(lines->data + lines->len - at))));
    cursor c = {at, end};
    CHECK(at == end || (!take_json_value(&c, 0) && (skip_json_spaces(&c), at_end(&c))));
  }
}

static void check_splitting(const settings *s, const buffer *input) {
  cursor c = {input->data, input->data + input->len}, array = c;
  if (!take(&c, '[')) return;
  split_status whole_status, cut_status;
  buffer whole = split_all(c, 0, &whole_status), cut = split_all(c, s->cuts, &cut_status);
  CHECK(whole_status == cut_status && same_bytes(&whole, &cut));
  if (!take_json_value(&array, 0)) {
    CHECK(whole_status == SPLIT_DONE);
    check_lines_are_json(&whole);
  }
  buffer_free(&whole);
  buffer_free(&cut);
}

static void check_printing(const type *t, bool printed, const buffer *value, bool is_valid, text_target target) {
  // Two changes of the clock in 2000, between the first period and the mark of the end.
  static const zone_period periods[] = {{-4e9, 3600}, {7e6, 7200}, {26e6, 3600}, {4e9, 0}};
  blocks *b = blocks_create(1);
  blocks_set_column(b, 0, t->kind, t->array ? t->array_delimiter : 0, t->element_oid, printed);
  b->columns[0].cells[0] = (span){value->data, (i32)value->len};
  b->count = 1;
  text_rows *w = text_rows_create(b, target);
  w->labels[0] = target == TO_SHEET ? buffer_of("<c r=\"A", 7) : buffer_of("\"a\":", 4);
  w->zone = buffer_of(periods, sizeof periods);
  bool is_printed = text_rows_print(w, 0, 2, 1);
  CHECK(is_printed == !w->report.fault && (is_printed || !is_valid || w->report.fault == TOO_LONG));
  buffer tags = {0};
  // The type json takes escapes that this check, which is jsonb's, refuses.
  if (is_valid && target == TO_NDJSON && t->kind != KIND_JSON && t->kind != KIND_JSONB) check_lines_are_json(&w->out);
  if (is_valid && is_printed && target == TO_SHEET)
    CHECK(!xml_list_tags((cursor){w->out.data, w->out.data + w->out.len}, &tags));
  buffer_free(&tags);
  text_rows_destroy(w);
  blocks_destroy(b);
}

static void check_value(const settings *s, const u8 *line, u32 len) {
  if (!len || is_packed((span){line, (i32)len})) return;
  server origin = server_from(s);
  type t = type_from(s->columns, &origin);
  buffer text = buffer_of(line, len), value = buffer_of("", 0);
  bool is_valid = utf8_is_valid(text.data, len) && !parse_value(&t, text.data, len, &value) && !is_only_parsed(t.kind);
  for (text_target target = TO_NDJSON; target <= TO_SHEET; target++) {
    if (is_valid) check_printing(&t, false, &value, true, target);
    check_printing(&t, true, &text, false, target);
    check_printing(&t, false, &text, false, target);
  }
  if (is_valid && value.len) {
    value.data[s->force % value.len] ^= s->null | 1;
    value.len -= s->row_limit % value.len;
    check_printing(&t, false, &value, false, TO_NDJSON);
    check_printing(&t, false, &value, false, TO_SHEET);
  }
  buffer_free(&text);
  buffer_free(&value);
}

void fuzz(const settings *s, const buffer *input) {
  choose_junk(s->cuts);
  check_splitting(s, input);
  for (u32 at = 0, end; at < input->len; at = end + 1) {
    for (end = at; end < input->len && input->data[end] != '\n';) end++;
    check_value(s, input->data + at, end - at);
  }
}
