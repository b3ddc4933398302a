#include "harness.h"

// Past the scanner's window, and a batch of binary rows.
#define LENGTHENED_BYTES 70000

// An array of a type that is not built in may name any element type.
#define USER_OID 16384

void choose_junk(u8 choice) {
  static const u8 bytes[] = {'"', '\\', '\n', '\r', ',', '7', ' ', 'e', 0x80, 0xff, '}', '.', '-', '\t', 'd'};
  junk = bytes[choice % COUNT(bytes)];
}

static u8 mark_or(u8 choice, u8 usual) {
  u8 mark = choice & 0x7f;
  return mark && mark != '\n' && mark != '\r' ? mark : usual;
}

// Keeps to what resolveDialect allows.
dialect dialect_from(const settings *s, format f) {
  static const char *const nulls[] = {"",   "\\N", "NULL",     "0", " ",
                                      "\\", "\\.", "\xc3\xa9", "t", "a marker past sixteen"};
  bool csv = f == FORMAT_CSV;
  dialect d = {.format = f, .delimiter = mark_or(s->delimiter, csv ? ',' : '\t')};
  if (!csv && strchr("\\.abcdefghijklmnopqrstuvwxyz0123456789", d.delimiter)) d.delimiter = '\t';
  d.quote = mark_or(csv ? s->quote : 0, '"');
  if (csv && d.quote == d.delimiter) d.delimiter = d.quote == ',' ? ';' : ',';
  d.escape = mark_or(csv ? s->escape : 0, d.quote);
  const char *null = nulls[(s->null + !csv) % COUNT(nulls)];
  if (strchr(null, d.delimiter) || (csv && strchr(null, d.quote))) null = "";
  d.null = buffer_of(null, (u32)strlen(null));
  return d;
}

server server_from(const settings *s) {
  static const zone_period periods[] = {{-4e9, -17762}, {0, 3600}, {7.6e8, 7200}, {7.8e8, 3600}, {4e9, 0}};
  server made = {.version = 18 - s->server % 4, .connected = s->server & 4, .utc = !(s->server & 8)};
  if (s->server & 16) made.zone = buffer_of(periods, sizeof periods);
  return made;
}

static i32 modifier_from(kind k, u8 choice) {
  // The bits of year, month, day, hour, minute and second, alone and in SQL's ranges.
  static const i32 interval_fields[] = {0x7fff, 4, 2, 8, 0x400, 0x800, 0x1000, 6, 0x408, 0xc08, 0x1c08, 0xc00, 0x1800};
  static const i32 precisions[] = {1, 2, 3, 4, 5, 8, 12, 1000}, scales[] = {0, 1, 2, 4, 5, -1, -3, 1000, -1000};
  if (!choice--) return -1;
  switch (k) {
  case KIND_VARCHAR:
  case KIND_BPCHAR: return 5 + choice;
  case KIND_RANGE: return KIND_BOOL + choice % (KIND_COUNT - KIND_BOOL);
  case KIND_VECTOR:
  case KIND_HALFVEC: return 1 + choice % 4;
  case KIND_NUMERIC: return (precisions[choice % 8] << 16 | (scales[choice / 8 % COUNT(scales)] & 0x7ff)) + 4;
  case KIND_TIME:
  case KIND_TIMESTAMP:
  case KIND_TIMESTAMPTZ: return choice % 7;
  case KIND_INTERVAL:
    return interval_fields[choice / 8 % COUNT(interval_fields)] << 16 | (choice % 8 == 7 ? 0xffff : choice % 8);
  default: return -1;
  }
}

type type_from(const column_settings *c, const server *server) {
  kind k = c->kind % KIND_COUNT;
  // Only box has another delimiter, and its elements are carried as text.
  u8 delimiter = k == KIND_TEXT && (c->array & 2) ? ';' : ',';
  return (type){k, modifier_from(k, c->modifier), c->array & 1, delimiter, c->array & 4 ? 23 : USER_OID, server};
}

spelling spelling_from(const column_settings *c) {
  static const char currencies[][4] = {"", "$", "€", "R$"};
  u32 bits = c->spelling_style;
  spelling style = {c->spelling_kind % SPELLING_KINDS, (u8) ".,?"[bits & 3], bits >> 2 & 3, .flags = bits >> 6 & 1};
  style.flags |= c->spelling_kind >> 5 << 1;
  style.currency_len = (u32)strlen(currencies[bits >> 4 & 3]);
  memcpy(style.currency, currencies[bits >> 4 & 3], 4);
  if (bits >> 7 & 1) style.times = (time_rules){1 + c->spelling_kind % 3, .zone = bits & 1, .last_sure_year = 2047};
  return style;
}

u32 width_from(const settings *s) { return s->width == 255 ? MAX_COLUMNS : s->width % 8; }

u32 next_cut(u32 *state, u32 left) {
  static const u32 longest[] = {1, 3, 20, 150};
  if (!*state) return left;
  // The lowest two bits stay. Long input takes long chunks, or there would be no time for anything else.
  *state = *state * 1664525u + 4 * 1013904223u;
  return min_u32(left, 1 + (*state >> 8) % (left > 4096 ? left : longest[*state & 3]));
}

fault write_rows(writer *w, const batch *b, u32 *row) { return writer_write(w, b, row, b->rows); }

buffer buffer_of(const void *bytes, u32 len) {
  buffer b = {0};
  buffer_append(&b, bytes, len);
  return b;
}

void append_quoted(buffer *out, const buffer *element) {
  buffer_append_byte(out, '"');
  for (u32 i = 0; i < element->len; i++) {
    if (element->data[i] == '"' || element->data[i] == '\\') buffer_append_byte(out, '\\');
    buffer_append_byte(out, element->data[i]);
  }
  buffer_append_byte(out, '"');
}

bool same_bytes(const buffer *a, const buffer *b) {
  return a->len == b->len && (!a->len || !memcmp(a->data, b->data, a->len));
}

bool same_cell(span a, span b) {
  return a.len < 0 ? b.len < 0 : a.len == b.len && (!a.len || !memcmp(a.at, b.at, (u32)a.len));
}

// Repeats a part of the input many times. Only one input in 64 that asks for it gets it, as it is slow.
static void lengthen(buffer *input, const u8 *bytes, u32 len) {
  u32 hash = 0;
  for (u32 i = 0; i < len; i++) hash = (hash ^ bytes[i]) * 16777619u + 1;
  if (!len || hash >> 26) return;
  u32 start = hash % len, part = 1 + (hash >> 12) % min_u32(len - start, hash & 0x800 ? 3 : len);
  input->len = start;
  while (input->len < LENGTHENED_BYTES) buffer_append(input, bytes + start, part);
  buffer_append(input, bytes + start, len - start);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size) {
  settings s;
  if (size < sizeof s) return 0;
  memcpy(&s, data, sizeof s);
  junk = 0;
  buffer input = buffer_of(data + sizeof s, (u32)(size - sizeof s));
  if (s.reading & READ_LENGTHENED) lengthen(&input, data + sizeof s, input.len);
  fuzz(&s, &input);
  buffer_free(&input);
  return 0;
}
