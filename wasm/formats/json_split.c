#include "json_split.h"
#include "../simd/simd.h"

// Limits the blank lines before one element, and so the memory. Past it, line numbers are too low for a while.
#define MAX_BLANK_LINES 65536

INLINE bool is_json_space(u8 c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }

static u8 *add_blank_lines(splitter *s, u8 *to, u32 input_left) {
  u32 blanks = s->line - s->lines_out < MAX_BLANK_LINES ? (u32)(s->line - s->lines_out) : MAX_BLANK_LINES;
  buffer_end_at(&s->out, to);
  to = buffer_room(&s->out, (u64)blanks + input_left + 1);
  memset(to, '\n', blanks);
  s->lines_out += blanks;
  return to + blanks;
}

split_status split_json(splitter *s, const u8 *in, u32 len) {
  const u8 *at = in, *end = in + len;
  s->out.len = 0;
  u8 *to = buffer_room(&s->out, len);
  split_status status = SPLIT_NEEDS_INPUT;
  while (at < end && !status) {
    if (s->in_string) {
      u32 plain = s->after_backslash ? 0 : copy_until(to, at, (u32)(end - at), (stop_bytes){'"', '\\', '\n', '\n'});
      to += plain;
      if ((at += plain) == end) break;
      u8 c = *to++ = *at++;
      // A string that runs past its line has lost a quote, and what follows cannot be told apart.
      if (c == '\n') status = SPLIT_MALFORMED, to--;
      s->in_string = s->after_backslash || c != '"';
      s->after_backslash = !s->after_backslash && c == '\\';
      continue;
    }
    u8 c = *at++;
    if (is_json_space(c)) {
      if (c == '\n') {
        s->line++;
        while (at < end && (*at == ' ' || *at == '\t')) at++;
      }
      if (s->in_element) *to++ = ' ';
    } else if (!s->depth && (c == ',' || c == ']' || c == '}')) {
      bool valid = c != '}' && (s->in_element || (c == ']' && !s->after_comma));
      status = !valid ? SPLIT_MALFORMED : c == ']' ? SPLIT_DONE : SPLIT_NEEDS_INPUT;
      if (valid && s->in_element) *to++ = '\n', s->lines_out++;
      s->in_element = false;
      s->after_comma = true;
    } else {
      if (!s->in_element && s->lines_out < s->line) to = add_blank_lines(s, to, (u32)(end - at));
      s->in_element = true;
      s->in_string = c == '"';
      if (c == '{' || c == '[') s->depth++;
      else if (c == '}' || c == ']') s->depth--;
      *to++ = c;
    }
  }
  buffer_end_at(&s->out, to);
  s->used = (double)(at - in);
  return status;
}
