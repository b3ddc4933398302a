// Drives the scalar twin with seeded input, for AddressSanitizer and UBSan to watch. It also checks
// what needs no server: that cuts change nothing, and that printing undoes parsing.
#include <stdio.h>

#include "../crc32c.h"
#include "../frames.h"
#include "../handles.h"
#include "../read/reader.h"
#include "../write/writer.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CHECK(condition)                                                                                               \
  do {                                                                                                                 \
    if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1);                                 \
  } while (0)

static u64 seed = 20261225;

static u32 below(u32 limit) {
  seed = seed * 6364136223846793005ull + 1442695040888963407ull;
  return (u32)(seed >> 33) % limit;
}

static void append_pieces(buffer *out, const char *const *pieces, u32 choices, u32 most) {
  buffer_room(out, 0);
  for (u32 count = below(most + 1); count > 0; count--) buffer_append_text(out, pieces[below(choices)]);
}

static bool same_bytes(const buffer *a, const buffer *b) {
  return a->len == b->len && (!a->len || !memcmp(a->data, b->data, a->len));
}

static dialect dialect_of(format f, u32 variant) {
  dialect d = {.format = f, .delimiter = ',', .quote = '"', .escape = variant & 1 ? '\\' : '"'};
  d.spreadsheet = f == FORMAT_CSV && (variant & 2);
  d.space_after_delimiter = d.spreadsheet && (variant & 4);
  buffer_append(&d.null, "\\N", f == FORMAT_TEXT ? 2 : 0);
  return d;
}

// All that a reader makes of the input, faults and lines included, written out as `to`.
static buffer transcribe(const buffer *input, format from, format to, u32 variant, u32 width, u32 chunk) {
  buffer all = {0};
  reader *r = reader_create(dialect_of(from, variant), 1 << 20, 1);
  reader_set_columns(r, width, variant >> 3 & 1, NULL, 0);
  plan *p = plan_create(width, (server){.version = 18, .utc = true});
  writer *w = writer_create(dialect_of(to, variant), p, false);
  for (u32 at = 0;;) {
    read_status status = reader_next(r, UINT32_MAX, false);
    if (status == READ_DONE) break;
    if (status == READ_NEED_INPUT) {
      u32 len = min_u32(chunk, input->len - at);
      r->input_ended = len == 0;
      memcpy(reader_add_input(r, len), input->data + at, len);
      at += len;
    } else if (status == READ_FAULT) {
      append_be32(&all, r->fault.code << 24 | (u32)r->fault.record.line);
    }
    for (u32 row = 0; status == READ_BATCH && row < r->batch.rows;) {
      fault f = writer_write(w, &r->batch, &row, r->batch.rows);
      buffer_append(&all, w->out.data, w->out.len);
      row += f != OK;
    }
  }
  writer_destroy(w);
  plan_destroy(p);
  reader_destroy(r);
  return all;
}

static void check_readers(void) {
  static const char *const pieces[] = {",",
                                       ",",
                                       "\n",
                                       "\n",
                                       "\r\n",
                                       "\r",
                                       "\"",
                                       "\"\"",
                                       "\\",
                                       "\\N",
                                       "\\.",
                                       "\\x4",
                                       " ",
                                       "a",
                                       "\xc3\xa9",
                                       "\xff",
                                       "zzzzzzzzzzzzzzzzzzzzzzzzzzzzz",
                                       "\"a,\nb\""};
  buffer input = {0};
  format from = below(3);
  u32 variant = below(16), width = 1 + below(3);
  append_pieces(&input, pieces, COUNT(pieces), 60);
  if (from == FORMAT_BINARY) {
    buffer rows = transcribe(&input, FORMAT_CSV, FORMAT_BINARY, 2, width, UINT32_MAX);
    input.len = 0;
    buffer_append(&input, "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19);
    buffer_append(&input, rows.data, rows.len);
    append_be16(&input, 0xffff);
    input.data[below(input.len)] ^= (u8)(below(2) * below(256));
    buffer_free(&rows);
  }
  format to = below(4);
  buffer whole = transcribe(&input, from, to, variant, width, UINT32_MAX);
  buffer cut = transcribe(&input, from, to, variant, width, 1 + below(below(2) ? 3 : 100));
  CHECK(same_bytes(&whole, &cut));
  buffer_free(&input), buffer_free(&whole), buffer_free(&cut);
}

static const char *const examples[KIND_COUNT] = {"a \"b\"",
                                                 "abc   ",
                                                 "a\xc3\xa9",
                                                 "name",
                                                 "{\"b\":[1,2.50],\"a\":\"\\u00e9\"}",
                                                 "{\"b\":[1e3,null],\"a\":{},\"b\":\"\\ud83d\\ude00\"}",
                                                 "\\x00112233445566778899aabbccddeeff00",
                                                 "true",
                                                 "-32768",
                                                 "2147483647",
                                                 "-9223372036854775808",
                                                 "4294967295",
                                                 "7.038531e-26",
                                                 "2.2250738585072011e-308",
                                                 "-9999.995",
                                                 "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
                                                 "4714-11-24 BC",
                                                 "23:59:59.9999995",
                                                 "294276-12-31 23:59:59",
                                                 "2024-02-29T01:02:03.5+05:30",
                                                 "-178956970 years -8 mons +3 days -2562047788:00:54.775807"};

static void damage(buffer *text) {
  static const char marks[] = "0123456789999-+.,:e \"\\{}[]=";
  for (u32 edits = below(4); edits > 0 && text->len > 0; edits--) {
    u32 at = below(text->len), kind = below(4);
    if (kind == 0) text->len = at;
    else if (kind == 1) buffer_append_byte(text, (u8)marks[below(sizeof marks - 1)]);
    else if (text->data[at] < 0x80) text->data[at] = (u8)marks[below(sizeof marks - 1)];
  }
}

static u32 check_value(void) {
  static const i32 modifiers[KIND_COUNT] = {
      -1, 7, 9, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, (6 << 16 | 2) + 4, -1, -1, 2, 0, 3, 0x7fff0001};
  server s = {.version = 15 + below(4), .utc = true};
  kind k = below(KIND_COUNT);
  type t = {k, below(2) ? modifiers[k] : -1, below(3) == 0, ',', 23, &s};
  buffer text = {0}, binary = {0}, printed = {0}, again = {0};
  buffer_append_text(&text, t.array ? "[0:0][1:2]={{\"" : "");
  for (const char *c = examples[k]; *c; buffer_append_byte(&text, (u8)*c++))
    if (t.array && (*c == '"' || *c == '\\')) buffer_append_byte(&text, '\\');
  buffer_append_text(&text, t.array ? "\",NULL}}" : "");
  damage(&text);

  span cell = {text.data, (i32)text.len};
  rewrite_local(&(local_style){below(5), (u8) ".,?"[below(4)], below(4), '$', below(2)}, &cell, &again);
  again.len = 0;

  bool valid = parse_value(&t, text.data, text.len, &binary) == OK;
  if (valid && print_value(&t, binary.data, binary.len, &printed) == OK) {
    CHECK(parse_value(&t, printed.data, printed.len, &again) == OK);
    CHECK(same_bytes(&binary, &again));
    for (u32 edits = 1 + below(3); edits > 0 && binary.len > 0; edits--)
      binary.data[below(binary.len)] = (u8)(below(2) ? below(256) : 255 * below(2));
    print_value(&t, binary.data, binary.len - (binary.len && !below(4)), &printed);
  }
  buffer_free(&text), buffer_free(&binary), buffer_free(&printed), buffer_free(&again);
  return valid;
}

static void check_crc_and_frames(void) {
  u32 len = below(20000), previous = (u32)seed, crc = ~previous;
  u8 *space = allocate_zeroed(CRC_REACH + len + PADDING), *data = space + CRC_REACH;
  for (u32 i = 0; i < len; i++) {
    crc ^= data[i] = (u8)(i % 40 ? (i % 40 < 4 ? 0 : i % 40 == 4 ? 39 : below(256)) : 'd');
    for (u32 bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78u : 0);
  }
  u8 *payload = allocate_zeroed(len + PADDING);
  stripped s = strip_frames(payload, data, len, 0, 35);
  CHECK(s.frames == (len + 35) / 40 && s.produced == s.used - 5 * s.frames);
  CHECK(crc32c_in_place(data, len, previous) == ~crc);
  free(space), free(payload);
}

static void check_handles(void) {
  handle owners[4], held[16] = {0};
  for (u32 i = 0; i < COUNT(owners); i++) owners[i] = owner_create();
  for (u32 step = 0; step < 200; step++) {
    handle *owner = &owners[below(COUNT(owners))], *h = &held[below(COUNT(held))];
    switch (below(8)) {
    case 0:
      CHECK(owner_release(*owner) && !owner_release(*owner));
      *owner = owner_create();
      break;
    case 1:
    case 2: *h = handle_create(*owner, HANDLE_PLAN, allocate_zeroed(1), free); break;
    case 3:
    case 4: CHECK(handle_retain(*owner, *h) == (handle_object(*h, HANDLE_PLAN) != NULL)); break;
    default: handle_release(*owner, *h);
    }
  }
  for (u32 i = 0; i < COUNT(owners); i++) owner_release(owners[i]);
  CHECK(handles_live() == 0);
}

int main(int argc, char **argv) {
  u32 rounds = argc > 1 ? (u32)atoi(argv[1]) : 1, valid = 0;
  for (u32 i = 0; i < rounds; i++) {
    check_readers();
    for (u32 j = 0; j < 10; j++) valid += check_value();
    if (i % 100 == 0) check_crc_and_frames(), check_handles();
  }
  CHECK(valid > rounds);
  printf("%u rounds\n", rounds);
}
