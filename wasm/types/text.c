// Parses and prints text, varchar, char and name. An enum is sent as text.
#include "../simd/simd.h"
#include "../utf8.h"
#include "type.h"

#define MAX_NAME_BYTES 63

fault parse_text(const type *t, const u8 *in, u32 len, buffer *out) {
  u32 padding = 0;
  if (t->kind == KIND_NAME && len > MAX_NAME_BYTES) {
    for (len = MAX_NAME_BYTES; (in[len] & 0xc0) == 0x80;) len--;
  } else if (t->modifier >= 4) {
    u32 most = (u32)t->modifier - 4;
    u32 characters = len > most || t->kind == KIND_BPCHAR ? count_characters(in, len, false) : 0;
    if (characters > most) {
      // Only spaces may be cut off.
      u32 kept = utf8_skip(in, len, most);
      if (count_byte(in + kept, len - kept, ' ') != len - kept) return TOO_LONG;
      len = kept;
    } else if (t->kind == KIND_BPCHAR) {
      padding = most - characters;
    }
  }
  u8 *to = buffer_room(out, (u64)len + padding);
  copy_bytes(to, in, len);
  if (padding) memset(to + len, ' ', padding);
  out->len += len + padding;
  return OK;
}

fault print_text(const type *t, const u8 *in, u32 len, buffer *out) {
  if (ascii_prefix(in, len) < len && !utf8_is_valid(in, len)) return BAD_ENCODING;
  if (t->kind == KIND_NAME && len > MAX_NAME_BYTES) return NAME_TOO_LONG;
  return parse_text(t, in, len, out);
}
