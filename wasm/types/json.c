// json and jsonb. Both are checked against the grammar. Where no server will see a jsonb, it is
// also rewritten as the server would print it: keys sorted and unique, escapes and numbers normal.
#include "json.h"
#include "../simd/simd.h"
#include "../utf8.h"

// The server's own limit follows its stack size, and is far deeper.
#define MAX_DEPTH 1000

typedef struct {
  cursor c;
  bool strict; // Only jsonb decodes its escapes.
  buffer *out; // NULL to check only.
} json_reader;

// Offsets of a member's decoded key in `keys`, and of its text in the output.
typedef struct {
  u32 key, key_len, text, text_len;
} member;

static buffer keys, members;

static void emit(json_reader *j, const char *text) {
  if (j->out) buffer_append_text(j->out, text);
}

static i32 take_hex4(cursor *c) {
  i32 value = 0;
  for (u32 i = 0; i < 4; i++, c->at++) {
    if (hex_value(peek(c)) < 0) return -1;
    value = value * 16 + hex_value(*c->at);
  }
  return value;
}

static const char escape_letters[] = "\"\\bfnrt/", escaped_bytes[] = "\"\\\b\f\n\r\t/";

static fault read_escape(cursor *c, bool strict, buffer *decoded) {
  for (u32 i = 0; i < 8; i++) {
    if (!take(c, (u8)escape_letters[i])) continue;
    if (decoded) buffer_append_byte(decoded, (u8)escaped_bytes[i]);
    return OK;
  }
  i32 code = take(c, 'u') ? take_hex4(c) : -1;
  if (code < 0) return BAD_SYNTAX;
  if (!strict) return OK;
  if (code == 0) return ZERO_ESCAPE;
  if (code >> 11 == 0x1b) {
    i32 low = code < 0xdc00 && take(c, '\\') && take(c, 'u') ? take_hex4(c) : -1;
    if (low >> 10 != 0x37) return BAD_SYNTAX;
    code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
  }
  if (decoded) utf8_append(decoded, (u32)code);
  return OK;
}

COLD static void emit_string(buffer *out, const u8 *p, u32 len) {
  buffer_append_byte(out, '"');
  for (const u8 *end = p + len; p < end; p++) {
    u32 known = 0;
    while (known < 7 && escaped_bytes[known] != *p) known++;
    if (known < 7) {
      buffer_append_byte(out, '\\');
      buffer_append_byte(out, (u8)escape_letters[known]);
    } else if (*p < ' ') {
      buffer_append_text(out, *p < 16 ? "\\u000" : "\\u001");
      buffer_append_byte(out, (u8) "0123456789abcdef"[*p & 15]);
    } else {
      buffer_append_byte(out, *p);
    }
  }
  buffer_append_byte(out, '"');
}

NOINLINE static fault decode_string(cursor *c, bool strict, buffer *decoded) {
  if (!take(c, '"')) return BAD_SYNTAX;
  for (;;) {
    u32 run = find_json_stop(c->at, (u32)(c->end - c->at));
    if (decoded) buffer_append(decoded, c->at, run);
    c->at += run;
    if (take(c, '"')) return OK;
    fault f = take(c, '\\') ? read_escape(c, strict, decoded) : BAD_SYNTAX;
    if (f) return f;
  }
}

fault take_json_string(cursor *c, buffer *decoded) { return decode_string(c, true, decoded); }

// When rewriting, leaves the decoded string at the end of `keys`.
static fault read_string(json_reader *j) {
  u32 start = keys.len;
  fault f = decode_string(&j->c, j->strict, j->out ? &keys : NULL);
  if (j->out && !f) emit_string(j->out, keys.data + start, keys.len - start);
  return f;
}

INLINE bool skip_digits(cursor *c) {
  u32 count = digit_prefix(c->at, (u32)(c->end - c->at));
  c->at += count;
  return count;
}

static fault read_number(json_reader *j) {
  cursor *c = &j->c;
  const u8 *start = c->at;
  take(c, '-');
  if (!take(c, '0') && !skip_digits(c)) return BAD_SYNTAX;
  if (take(c, '.') && !skip_digits(c)) return BAD_SYNTAX;
  if (take(c, 'e') || take(c, 'E')) {
    take_minus(c);
    if (!skip_digits(c)) return BAD_SYNTAX;
  }
  if (!j->out) return OK;

  static buffer binary;
  const type numeric = {.kind = KIND_NUMERIC, .modifier = -1};
  binary.len = 0;
  fault f = parse_numeric(&numeric, start, (u32)(c->at - start), &binary);
  if (f) return f;
  return j->out->len > MAX_VALUE_BYTES ? OVER_LIMIT : print_numeric(&numeric, binary.data, binary.len, j->out);
}

static int compare_keys(const member *a, const member *b) {
  if (a->key_len != b->key_len) return a->key_len < b->key_len ? -1 : 1;
  return memcmp(keys.data + a->key, keys.data + b->key, a->key_len);
}

static int compare_members(const void *left, const void *right) {
  const member *a = left, *b = right;
  int order = compare_keys(a, b);
  return order ? order : a->text < b->text ? -1 : 1;
}

// Shorter keys come first, and of equal keys the last stays.
COLD static void sort_members(buffer *out, u32 first_member) {
  member *list = (member *)(void *)(members.data + first_member);
  u32 count = (members.len - first_member) / sizeof *list, start = list[0].text, end = out->len;
  qsort(list, count, sizeof *list, compare_members);
  buffer_room(out, end - start); // So that appending from the buffer to itself cannot move it.
  for (u32 i = 0; i < count; i++) {
    if (i + 1 < count && !compare_keys(list + i, list + i + 1)) continue;
    if (out->len > end) buffer_append_text(out, ", ");
    buffer_append(out, out->data + list[i].text, list[i].text_len);
  }
  memmove(out->data + start, out->data + end, out->len - end);
  out->len -= end - start;
  members.len = first_member;
}

static fault read_value(json_reader *j, u32 depth);

static fault read_member(json_reader *j, u32 depth) {
  member m = {.key = keys.len, .text = j->out ? j->out->len : 0};
  skip_json_spaces(&j->c);
  fault f = read_string(j);
  if (f) return f;
  m.key_len = keys.len - m.key;
  skip_json_spaces(&j->c);
  if (!take(&j->c, ':')) return BAD_SYNTAX;
  emit(j, ": ");
  if ((f = read_value(j, depth)) || !j->out) return f;
  m.text_len = j->out->len - m.text;
  buffer_append(&members, &m, sizeof m);
  return OK;
}

static fault read_container(json_reader *j, u32 depth, bool object) {
  if (depth > MAX_DEPTH) return UNSURE;
  u32 first_member = members.len;
  u8 close = object ? '}' : ']';
  emit(j, object ? "{" : "[");
  skip_json_spaces(&j->c);
  for (bool first = true; !take(&j->c, close); first = false) {
    if (!first && !take(&j->c, ',')) return BAD_SYNTAX;
    if (!first) emit(j, ", ");
    fault f = object ? read_member(j, depth) : read_value(j, depth);
    if (f) return f;
    skip_json_spaces(&j->c);
  }
  if (members.len > first_member) sort_members(j->out, first_member);
  emit(j, object ? "}" : "]");
  return OK;
}

static fault read_literal(json_reader *j, const char *word) {
  emit(j, word);
  while (*word)
    if (!take(&j->c, (u8)*word++)) return BAD_SYNTAX;
  return OK;
}

static fault read_value(json_reader *j, u32 depth) {
  skip_json_spaces(&j->c);
  u32 keys_before = keys.len;
  u8 first = peek(&j->c);
  fault f = take(&j->c, '{') || take(&j->c, '[') ? read_container(j, depth + 1, first == '{')
            : first == '"'                       ? read_string(j)
            : is_letter(first)                   ? read_literal(j, first == 't'   ? "true"
                                                                   : first == 'f' ? "false"
                                                                                  : "null")
                                                 : read_number(j);
  keys.len = keys_before;
  return f;
}

fault take_json_value(cursor *c, u32 depth) {
  json_reader j = {*c, true, NULL};
  fault f = read_value(&j, depth);
  *c = j.c;
  return f;
}

static fault copy_json(const type *t, const u8 *in, u32 len, buffer *out) {
  json_reader j = {{in, in + len}, t->kind == KIND_JSONB, t->kind == KIND_JSONB && !t->server->connected ? out : NULL};
  keys.len = members.len = 0;
  fault f = read_value(&j, 0);
  skip_json_spaces(&j.c);
  if (!j.out) buffer_append(out, in, len);
  return f ? f : at_end(&j.c) ? OK : BAD_SYNTAX;
}

fault parse_json(const type *t, const u8 *in, u32 len, buffer *out) {
  if (t->kind == KIND_JSONB) buffer_append_byte(out, 1);
  return copy_json(t, in, len, out);
}

fault print_json(const type *t, const u8 *in, u32 len, buffer *out) {
  if (t->kind == KIND_JSONB) {
    if (!len) return SHORT_BINARY;
    if (*in != 1) return BAD_BINARY;
    in++, len--;
  }
  if (t->server->connected) return print_text(t, in, len, out);
  return utf8_is_valid(in, len) ? copy_json(t, in, len, out) : BAD_ENCODING;
}
