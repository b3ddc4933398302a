// inet, cidr and macaddr, in their usual forms. The server also takes short ones, such as 10/8.
#include "type.h"

// The server's own numbers for the two families.
enum { FAMILY_4 = 2, FAMILY_6 = 3 };

// Up to three digits with no leading zero, or -1.
INLINE i32 take_decimal(cursor *c) {
  if (!is_digit(peek(c))) return -1;
  i32 value = *c->at++ - '0';
  for (u32 i = 0; i < 2 && value && is_digit(peek(c)); i++) value = value * 10 + (*c->at++ - '0');
  return value;
}

static bool take_version_4(cursor *c, u8 *to) {
  for (u32 i = 0; i < 4; i++) {
    i32 byte = !i || take(c, '.') ? take_decimal(c) : -1;
    if ((u32)byte > 255) return false;
    to[i] = (u8)byte;
  }
  return true;
}

static bool take_version_6(cursor *c, u8 *to) {
  i32 count = 0, gap = take_word(c, "::") ? 0 : -1;
  while (count != gap || hex_value(peek(c)) >= 0) {
    cursor group = *c;
    u32 value = 0;
    for (; c->at - group.at < 4 && hex_value(peek(c)) >= 0; c->at++) value = value << 4 | (u32)hex_value(*c->at);
    if (c->at == group.at || count == 16) return false;
    if (peek(c) == '.') {
      *c = group;
      if (count > 12 || !take_version_4(c, to + count)) return false;
      count += 4;
      break;
    }
    store_be16(to + count, value);
    count += 2;
    if (gap < 0 && take_word(c, "::")) gap = count;
    else if (!take(c, ':')) break;
  }
  if (gap < 0 || count == 16) return gap < 0 && count == 16;
  memmove(to + 16 - (count - gap), to + gap, (u32)(count - gap));
  memset(to + gap, 0, (u32)(16 - count));
  return true;
}

fault parse_inet(const type *t, const u8 *in, u32 len, buffer *out) {
  u8 *to = buffer_room(out, 20), *address = to + 4;
  cursor c = {in, in + len};
  u32 size = 4;
  if (!take_version_4(&c, address)) {
    c.at = in, size = 16;
    if (!take_version_6(&c, address)) return UNSURE;
  }
  bool is_network = t->kind == KIND_CIDR;
  // With no length, a network gets that of its old class.
  u32 bits = take(&c, '/') ? (u32)take_decimal(&c) : is_network ? UINT32_MAX : 8 * size;
  if (bits > 8 * size || !at_end(&c)) return UNSURE;
  for (u32 i = bits / 8; is_network && i < size; i++)
    if (address[i] & (i == bits / 8 ? 0xff >> bits % 8 : 0xff)) return UNSURE;
  to[0] = size == 4 ? FAMILY_4 : FAMILY_6;
  to[1] = (u8)bits;
  to[2] = is_network;
  to[3] = (u8)size;
  out->len += 4 + size;
  return OK;
}

fault parse_macaddr(const type *t, const u8 *in, u32 len, buffer *out) {
  (void)t;
  if (len != 17 || (in[2] != ':' && in[2] != '-')) return UNSURE;
  u8 *to = buffer_room(out, 6);
  for (u32 i = 0; i < 6; i++) {
    i32 high = hex_value(in[3 * i]), low = hex_value(in[3 * i + 1]);
    if ((high | low) < 0 || (i < 5 && in[3 * i + 2] != in[2])) return UNSURE;
    to[i] = (u8)(high << 4 | low);
  }
  out->len += 6;
  return OK;
}
