#include "json_array.h"
#include "../simd/simd.h"
#include "ndjson.h"

// Quotes the text at the end of `out`, from `start` on, where it stands.
NOINLINE static void quote_in_place(buffer *out, u32 start) {
  u8 *text = out->data + start;
  u32 len = out->len - start, grown = len + 2 + count_byte(text, len, '"') + count_byte(text, len, '\\');
  u8 *to = text + grown;
  *--to = '"';
  while (len--) {
    u8 byte = *--to = text[len];
    if (byte == '"' || byte == '\\') *--to = '\\';
  }
  *text = '"';
  out->len = start + grown;
}

fault json_to_array(cursor c, u8 flags, buffer *out) {
  for (u32 depth = 0; !at_end(&c);) {
    u8 byte = *c.at;
    if (byte == '"' || byte == '{' || (byte == '[' && depth && (flags & TAKES_LISTS))) {
      u32 start = out->len;
      const u8 *value = c.at;
      if (byte == '"' && !(flags & TAKES_JSON)) {
        take_json_string(&c, out);
      } else {
        take_json_value(&c, 0);
        buffer_append(out, value, (u32)(c.at - value));
      }
      quote_in_place(out, start);
      continue;
    }
    // Of the bare words, only null has an n.
    if (unlikely(byte == 'n') && (flags & TAKES_NO_NULL_ELEMENT)) return NULL_ELEMENT;
    c.at++;
    depth += (u32)(byte == '[') - (byte == ']');
    if (byte <= ' ') continue;
    out->data[out->len++] = byte == '['                                 ? '{'
                            : byte == ']'                               ? '}'
                            : byte == ',' && (flags & TAKES_SEMICOLONS) ? ';'
                                                                        : byte;
  }
  return OK;
}
