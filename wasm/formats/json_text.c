#include "json_text.h"
#include "../simd/simd.h"

void append_json_string(buffer *out, const u8 *text, u32 len) {
  buffer_append_byte(out, '"');
  for (;;) {
    u32 plain = find_json_stop(text, len);
    u8 *to = buffer_room(out, (u64)plain + 8);
    copy_bytes(to, text, plain);
    to += plain;
    if (plain == len) return *to = '"', buffer_end_at(out, to + 1);
    u8 c = text[plain], letter = c >= ' ' ? c : c >= '\b' && c <= '\r' ? (u8) "btn\0fr"[c - '\b'] : 0;
    *to++ = '\\';
    if (letter) {
      *to++ = letter;
    } else {
      memcpy(to, "u00", 3);
      to[3] = (u8)('0' + (c >> 4));
      to[4] = (u8) "0123456789abcdef"[c & 15];
      to += 5;
    }
    buffer_end_at(out, to);
    text += plain + 1;
    len -= plain + 1;
  }
}

// 2024-01-31 10:00:00+01 becomes "2024-01-31T10:00:00+01:00".
static void append_timestamp(buffer *out, const u8 *text, u32 len) {
  u32 space = find_stop(text, len, (stop_bytes){' ', ' ', ' ', ' '}), start = out->len;
  append_json_string(out, text, len);
  if (space + 3 >= len) return;
  out->data[start + 1 + space] = 'T';
  u32 era = text[len - 1] == 'C' ? 3 : 0;
  if (len < era + 3 || (text[len - era - 3] != '+' && text[len - era - 3] != '-')) return;
  out->len -= era + 1;
  buffer_append_text(out, era ? ":00 BC\"" : ":00\"");
}

void append_json_value(buffer *out, kind k, const u8 *text, u32 len) {
  // JSON has no NaN and no Infinity, so those are strings.
  bool number = k >= KIND_INT2 && k <= KIND_NUMERIC && len && is_digit(text[len - 1]);
  if (number || k == KIND_VECTOR || k == KIND_HALFVEC) {
    buffer_append(out, text, len);
  } else if (k == KIND_JSON || k == KIND_JSONB) {
    // A line end in JSON is only ever space, and would end a line of NDJSON.
    u8 *to = buffer_room(out, len);
    for (u32 i = 0; i < len; i++)
      if ((i += copy_until(to + i, text + i, len - i, (stop_bytes){'\n', '\r', '\n', '\r'})) < len) to[i] = ' ';
    out->len += len;
  } else if (k == KIND_BOOL) {
    buffer_append_text(out, len && *text == 't' ? "true" : "false");
  } else if (k == KIND_TIMESTAMP || k == KIND_TIMESTAMPTZ) {
    append_timestamp(out, text, len);
  } else {
    append_json_string(out, text, len);
  }
}

void append_json_array(buffer *out, kind k, u8 delimiter, cursor c, buffer *element) {
  // Bounds such as [0:1]= have no place in JSON.
  while (!at_end(&c) && *c.at != '{') c.at++;
  while (!at_end(&c)) {
    if (*c.at == '{' || *c.at == '}' || *c.at == delimiter) {
      buffer_append_byte(out, *c.at == '{' ? '[' : *c.at == '}' ? ']' : ',');
      c.at++;
      continue;
    }
    bool quoted = take(&c, '"');
    u8 *start = buffer_room(element, (u32)(c.end - c.at)), *to = start;
    while (!at_end(&c) && (quoted ? !take(&c, '"') : *c.at != delimiter && *c.at != '}')) {
      if (take(&c, '\\') && at_end(&c)) break;
      *to++ = *c.at++;
    }
    if (!quoted && to - start == 4 && !memcmp(start, "NULL", 4)) buffer_append_text(out, "null");
    else append_json_value(out, k, start, (u32)(to - start));
  }
}
