// Parses and prints the two types whose text is hex: uuid and bytea.
#include "../simd/simd.h"
#include "type.h"

// Braces may enclose a uuid, and a hyphen may follow any group of four digits.
COLD static fault parse_loose_uuid(cursor c, u8 *to) {
  bool braced = take(&c, '{');
  for (u32 i = 0; i < 32; i++, c.at++) {
    if (i && i % 4 == 0) take(&c, '-');
    i32 digit = hex_value(peek(&c));
    if (digit < 0) return BAD_SYNTAX;
    to[i / 2] = (u8)(i % 2 ? to[i / 2] | digit : digit << 4);
  }
  return (!braced || take(&c, '}')) && at_end(&c) ? OK : BAD_SYNTAX;
}

fault parse_uuid(const type *t, const u8 *in, u32 len, buffer *out) {
  (void)t;
  u8 *to = buffer_room(out, 16);
  out->len += 16;
  return likely(len == 36 && uuid_parse36(to, in)) ? OK : parse_loose_uuid((cursor){in, in + len}, to);
}

fault print_uuid(const type *t, const u8 *in, u32 len, buffer *out) {
  (void)t, (void)len;
  uuid_print36(buffer_room(out, 36), in);
  out->len += 36;
  return OK;
}

// Returns the end of the output, or NULL.
static u8 *parse_hex(u8 *to, cursor c) {
  while (!at_end(&c)) {
    if (c.end - c.at >= 32 && hex_parse32(to, c.at)) {
      to += 16, c.at += 32;
    } else if (*c.at == ' ' || *c.at == '\n' || *c.at == '\t' || *c.at == '\r') {
      c.at++;
    } else {
      i32 high = hex_value(*c.at++), low = hex_value(peek(&c));
      if ((high | low) < 0) return NULL;
      *to++ = (u8)(high << 4 | low);
      c.at++;
    }
  }
  return to;
}

static u8 *parse_escapes(u8 *to, cursor c) {
  while (!at_end(&c)) {
    u32 byte = *c.at++;
    if (byte == '\\' && !take(&c, '\\')) {
      byte = 0;
      for (u32 i = 0; i < 3; i++) {
        if ((u8)(peek(&c) - '0') > (i ? 7 : 3)) return NULL;
        byte = byte * 8 + (*c.at++ - (u32)'0');
      }
    }
    *to++ = (u8)byte;
  }
  return to;
}

fault parse_bytea(const type *t, const u8 *in, u32 len, buffer *out) {
  (void)t;
  bool hex = len >= 2 && in[0] == '\\' && in[1] == 'x';
  u8 *to = buffer_room(out, hex ? len / 2 : len);
  u8 *end = hex ? parse_hex(to, (cursor){in + 2, in + len}) : parse_escapes(to, (cursor){in, in + len});
  if (!end) return hex ? BAD_HEX : BAD_SYNTAX;
  buffer_end_at(out, end);
  return OK;
}

fault print_bytea(const type *t, const u8 *in, u32 len, buffer *out) {
  (void)t;
  u8 *to = buffer_room(out, 2 + 2 * (u64)len);
  memcpy(to, "\\x", 2);
  for (u32 i = 0; i < len; i += 16) hex_print16(to + 2 + 2 * i, in + i);
  out->len += 2 + 2 * len;
  return OK;
}
