// The splitter of JSON arrays gives the same lines however its input is cut, and valid ones for a valid
// array. The same bytes, taken as COPY's text, are rewritten as valid JSON and as well-formed XML.
#include "../../types/json.h"
#include "../../formats/json_split.h"
#include "../../formats/rewrite.h"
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

static void check_rewriting(const settings *s, const buffer *input, rewrite_target target) {
  rewriter *w = rewriter_create(target, 1 + s->width % COLUMN_SETTINGS);
  bool only_text = utf8_is_valid(input->data, input->len);
  for (u32 i = 0; i < w->width; i++) {
    w->columns[i] = (rewrite_column){s->columns[i].kind % KIND_COUNT, s->columns[i].array & 1 ? ',' : 0,
                                     target == TO_SHEET ? buffer_of("A", 1) : buffer_of("\"a\":", 4)};
    only_text &= w->columns[i].kind == KIND_TEXT && !w->columns[i].array_delimiter;
  }
  for (u32 at = 0, cuts = s->cuts, len; at < input->len && w->long_column < 0; at += len) {
    len = next_cut(&cuts, input->len - at);
    memcpy(rewriter_add_input(w, len), input->data + at, len);
    while (rewrite_rows(w, 1, 1, false)) {
      buffer outline = {0};
      if (only_text && target == TO_NDJSON) check_lines_are_json(&w->out);
      if (only_text && target == TO_SHEET)
        CHECK(!xml_outline((cursor){w->out.data, w->out.data + w->out.len}, &outline));
      buffer_free(&outline);
    }
  }
  rewriter_destroy(w);
}

void fuzz(const settings *s, const buffer *input) {
  choose_junk(s->cuts);
  check_splitting(s, input);
  check_rewriting(s, input, TO_NDJSON);
  check_rewriting(s, input, TO_SHEET);
}
