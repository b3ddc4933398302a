// A range of a type that the core knows, such as ["2024-03-15 10:00+01",). The server puts a binary one in its
// canonical form, and checks the order of its bounds, just as it does for text.
#include "../simd/simd.h"
#include "type.h"

enum { EMPTY = 1, LOWER_INCLUDED = 2, UPPER_INCLUDED = 4, NO_LOWER = 8, NO_UPPER = 16 };

// Takes a bound that has no escape, bare or wholly in quotes.
static fault take_bound(const type *bounds, cursor *c, buffer *out) {
  bool quoted = take(c, '"');
  const u8 *start = c->at;
  u32 len = find_stop(start, (u32)(c->end - start), (stop_bytes){'"', '\\', quoted ? '"' : ',', quoted ? '"' : ')'});
  c->at += len;
  // A bracket inside a bare bound would end it, and no value of these kinds has one.
  if (quoted ? !take(c, '"') : !at_end(c) && *c->at != ',') return UNSURE;
  buffer_room(out, 4);
  u32 value_at = out->len += 4;
  fault f = len ? parse_element(bounds, start, len, out) : UNSURE;
  store_be32(out->data + value_at - 4, out->len - value_at);
  return f && f != NEEDS_ZONE ? UNSURE : f;
}

fault parse_range(const type *t, const u8 *in, u32 len, buffer *out) {
  if (t->modifier < KIND_BOOL || t->modifier >= KIND_COUNT || len < 3) return UNSURE;
  u32 flags_at = out->len;
  buffer_append_byte(out, EMPTY);
  if (is_word((cursor){in, in + len}, "empty")) return OK;
  u8 opening = in[0], closing = in[len - 1];
  if ((opening != '[' && opening != '(') || (closing != ']' && closing != ')')) return UNSURE;

  const type bounds = {.kind = (kind)t->modifier, .modifier = -1, .server = t->server};
  cursor c = {in + 1, in + len - 1};
  u32 flags = peek(&c) == ',' ? NO_LOWER : opening == '[' ? LOWER_INCLUDED : 0;
  fault f = flags & NO_LOWER ? OK : take_bound(&bounds, &c, out);
  if (f || !take(&c, ',')) return f ? f : UNSURE;
  flags |= at_end(&c) ? NO_UPPER : closing == ']' ? UPPER_INCLUDED : 0;
  if (!at_end(&c) && (f = take_bound(&bounds, &c, out))) return f;
  out->data[flags_at] = (u8)flags;
  return at_end(&c) ? OK : UNSURE;
}
