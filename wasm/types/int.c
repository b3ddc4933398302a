// Parses and prints bool, int2, int4, int8 and oid.
#include "int.h"
#include "digits.h"

static bool abbreviates(cursor c, const char *word, u32 least) {
  if ((u32)(c.end - c.at) < least) return false;
  for (; c.at < c.end; c.at++, word++)
    if (!is_letter(*c.at) || (*c.at | 0x20) != *word) return false;
  return true;
}

fault parse_bool(const type *t, const u8 *in, u32 len, buffer *out) {
  (void)t;
  bool value = len == 1 && (*in == 't' || *in == '1');
  if (!value && !(len == 1 && (*in == 'f' || *in == '0'))) {
    cursor c = trimmed(in, len);
    value = abbreviates(c, "true", 1) || abbreviates(c, "yes", 1) || abbreviates(c, "on", 2) || is_word(c, "1");
    if (!value &&
        !(abbreviates(c, "false", 1) || abbreviates(c, "no", 1) || abbreviates(c, "off", 2) || is_word(c, "0")))
      return BAD_SYNTAX;
  }
  *buffer_room(out, 1) = value;
  out->len++;
  return OK;
}

fault print_bool(const type *t, const u8 *in, u32 len, buffer *out) {
  (void)t, (void)len;
  *buffer_room(out, 1) = *in ? 't' : 'f';
  out->len++;
  return OK;
}

// Spaces, and from version 16 other bases and underscores. Overflow is noticed where the server
// notices it, since that decides between two error codes.
COLD static fault parse_unusual_int(const type *t, const u8 *in, u32 len, u64 limit, bool *negative, u64 *magnitude) {
  cursor c = trimmed(in, len);
  bool modern = t->server->version >= 16;
  *negative = take_minus(&c);
  u32 base = !modern ? 10 : take_word(&c, "0x") ? 16 : take_word(&c, "0o") ? 8 : take_word(&c, "0b") ? 2 : 10;
  const u8 *first = c.at;
  for (*magnitude = 0;; c.at++) {
    bool separated = modern && (base != 10 || c.at > first) && take(&c, '_');
    u32 digit = (u32)hex_value(peek(&c));
    if (digit >= base) return separated || c.at == first || !at_end(&c) ? BAD_SYNTAX : OK;
    if (*magnitude > limit / base) return OUT_OF_RANGE;
    *magnitude = *magnitude * base + digit;
    if (!modern && *magnitude > limit) return OUT_OF_RANGE;
  }
}

fault parse_int(const type *t, const u8 *in, u32 len, buffer *out) {
  u32 size = binary_sizes[t->kind];
  u64 limit = 1ull << (8 * size - 1);
  cursor c = {in, in + len};
  bool negative = take(&c, '-');
  u32 first, digits = read_eight_digits(c.at, len - negative, &first);
  c.at += digits;
  u64 magnitude = first;
  if (!at_end(&c)) digits += take_digits(&c, &magnitude);
  bool usual = digits - 1 < 19 && at_end(&c);

  if (unlikely(t->kind == KIND_OID)) {
    // The server reads an oid with strtoul: a leading zero means octal, from version 16.
    if (!usual || negative || (*in == '0' && digits > 1)) return UNSURE;
    limit *= 2;
  } else if (unlikely(!usual)) {
    fault f = parse_unusual_int(t, in, len, limit, &negative, &magnitude);
    if (f) return f;
  }
  if (magnitude >= limit + negative) return OUT_OF_RANGE;
  store_be64(buffer_room(out, 8), (negative ? -magnitude : magnitude) << (64 - 8 * size));
  out->len += size;
  return OK;
}

fault print_int(const type *t, const u8 *in, u32 len, buffer *out) {
  buffer_end_at(out, print_signed(buffer_room(out, 20), load_int(t->kind, in, len)));
  return OK;
}
