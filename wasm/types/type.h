// The exact parser and printer of each type. `parse` turns PostgreSQL's text form into its binary form, and `print`
// does the reverse. Both append to `out`, apply the type modifier, and give OK only when sure that the server would do
// the same. After any other result, what they appended must not be used.
#pragma once

#include "../base.h"
#include "../fault.h"

// src/core/kinds.ts lists the same names in the same order.
typedef enum {
  KIND_TEXT,
  KIND_VARCHAR,
  KIND_BPCHAR,
  KIND_NAME,
  KIND_JSON,
  KIND_JSONB,
  KIND_BYTEA,
  KIND_VECTOR,
  KIND_HALFVEC,
  // These five are only parsed, on their way to a server. The server prints them, and checks any unusual value.
  KIND_INET,
  KIND_CIDR,
  KIND_MACADDR,
  KIND_GEOMETRY,
  KIND_RANGE, // Its modifier is the kind of its bounds.
  KIND_BOOL,
  KIND_INT2,
  KIND_INT4,
  KIND_INT8,
  KIND_OID,
  KIND_FLOAT4,
  KIND_FLOAT8,
  KIND_NUMERIC,
  KIND_UUID,
  KIND_DATE,
  KIND_TIME,
  KIND_TIMESTAMP,
  KIND_TIMESTAMPTZ,
  KIND_INTERVAL,
  KIND_COUNT,
} kind;

// From this local time on, in seconds since 2000, the zone is `offset` seconds east of UTC.
typedef struct {
  double from, offset;
} zone_period;

// What is known of the server whose answers the kernels must give.
typedef struct {
  u32 version;    // The major version.
  bool connected; // A real server checks or made the values, so jsonb need not be normalised.
  bool utc;       // Otherwise a local time needs `zone`, whose last period only marks the end.
  buffer zone;
} server;

typedef struct {
  kind kind;
  i32 modifier; // As the catalog has it: -1 for none.
  bool array;
  u8 array_delimiter;
  u32 element_oid;
  const server *server;
} type;

// A value that grows past this is refused: a ten-byte numeric can print as 147,000 digits.
#define MAX_VALUE_BYTES (1u << 29)

typedef fault kernel(const type *t, const u8 *in, u32 len, buffer *out);

// Indexed by kind. The tables are separate so that a module which only prints has no parsers linked in.
extern kernel *const parsers[KIND_COUNT], *const printers[KIND_COUNT];
extern const u8 binary_sizes[KIND_COUNT]; // 0 where it varies. print_element checks it.

kernel parse_text, print_text, parse_json, print_json, parse_bytea, print_bytea, parse_bool, print_bool, parse_int,
    print_int, parse_float, print_float, parse_numeric, print_numeric, parse_uuid, print_uuid, parse_date, print_date,
    parse_time, print_time, parse_timestamp, print_timestamp, parse_interval, print_interval, parse_vector,
    print_vector, parse_inet, parse_macaddr, parse_geometry, parse_range, parse_array, print_array;

INLINE fault check_size(const type *t, u32 len) {
  u32 size = binary_sizes[t->kind];
  return likely(len == size || !size) ? OK : len < size ? SHORT_BINARY : BAD_BINARY;
}

INLINE fault parse_element(const type *t, const u8 *in, u32 len, buffer *out) {
  return parsers[t->kind](t, in, len, out);
}

INLINE fault print_element(const type *t, const u8 *in, u32 len, buffer *out) {
  fault f = check_size(t, len);
  return f ? f : printers[t->kind](t, in, len, out);
}

INLINE kernel *parser_of(const type *t) { return t->array ? parse_array : parsers[t->kind]; }

INLINE fault parse_value(const type *t, const u8 *in, u32 len, buffer *out) { return parser_of(t)(t, in, len, out); }

INLINE fault print_value(const type *t, const u8 *in, u32 len, buffer *out) {
  return t->array ? print_array(t, in, len, out) : print_element(t, in, len, out);
}

// For a numeric that has a modifier.
INLINE i32 numeric_precision(const type *t) { return (t->modifier - 4) >> 16; }
INLINE i32 numeric_scale(const type *t) { return (((t->modifier - 4) & 0x7ff) ^ 1024) - 1024; }

// Text has no zero byte, so one marks a value that JavaScript packed instead: see read/cells.h.
#define PACKED_MARK_BYTES 2
INLINE bool is_packed(span cell) { return cell.len > 0 && !*cell.at; }

// Printed values of these kinds hold only letters, digits, spaces and + - . :
INLINE bool prints_plainly(kind k) { return k >= KIND_BOOL; }

INLINE bool is_only_parsed(kind k) { return k >= KIND_INET && k <= KIND_RANGE; }

// A place in text that is being parsed.
typedef struct {
  const u8 *at, *end;
} cursor;

INLINE u8 peek(const cursor *c) { return c->at < c->end ? *c->at : 0; }
INLINE bool at_end(const cursor *c) { return c->at == c->end; }

INLINE bool take(cursor *c, u8 byte) {
  if (peek(c) != byte) return false;
  c->at++;
  return true;
}

INLINE void skip_spaces(cursor *c) {
  while (is_space(peek(c))) c->at++;
}

// Takes a + or a -, and says whether it was a -.
INLINE bool take_minus(cursor *c) { return !take(c, '+') && take(c, '-'); }

INLINE cursor trimmed(const u8 *in, u32 len) {
  cursor c = {in, in + len};
  skip_spaces(&c);
  while (c.end > c.at && is_space(c.end[-1])) c.end--;
  return c;
}

// `word` is in lower case, and matches text in any case. is_word must reach the end.
bool take_word(cursor *c, const char *word);
bool is_word(cursor c, const char *word);
