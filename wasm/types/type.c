// The tables of each kind's parser, printer and binary size.
#include "type.h"

static fault print_on_server(const type *t, const u8 *in, u32 len, buffer *out) {
  (void)t, (void)in, (void)len, (void)out;
  return UNSURE;
}

kernel *const parsers[KIND_COUNT] = {
    [KIND_TEXT] = parse_text,
    [KIND_VARCHAR] = parse_text,
    [KIND_BPCHAR] = parse_text,
    [KIND_NAME] = parse_text,
    [KIND_JSON] = parse_json,
    [KIND_JSONB] = parse_json,
    [KIND_BYTEA] = parse_bytea,
    [KIND_VECTOR] = parse_vector,
    [KIND_HALFVEC] = parse_vector,
    [KIND_INET] = parse_inet,
    [KIND_CIDR] = parse_inet,
    [KIND_MACADDR] = parse_macaddr,
    [KIND_GEOMETRY] = parse_geometry,
    [KIND_RANGE] = parse_range,
    [KIND_BOOL] = parse_bool,
    [KIND_INT2] = parse_int,
    [KIND_INT4] = parse_int,
    [KIND_INT8] = parse_int,
    [KIND_OID] = parse_int,
    [KIND_FLOAT4] = parse_float,
    [KIND_FLOAT8] = parse_float,
    [KIND_NUMERIC] = parse_numeric,
    [KIND_UUID] = parse_uuid,
    [KIND_DATE] = parse_date,
    [KIND_TIME] = parse_time,
    [KIND_TIMESTAMP] = parse_timestamp,
    [KIND_TIMESTAMPTZ] = parse_timestamp,
    [KIND_INTERVAL] = parse_interval,
};

kernel *const printers[KIND_COUNT] = {
    [KIND_TEXT] = print_text,
    [KIND_VARCHAR] = print_text,
    [KIND_BPCHAR] = print_text,
    [KIND_NAME] = print_text,
    [KIND_JSON] = print_json,
    [KIND_JSONB] = print_json,
    [KIND_BYTEA] = print_bytea,
    [KIND_VECTOR] = print_vector,
    [KIND_HALFVEC] = print_vector,
    [KIND_INET] = print_on_server,
    [KIND_CIDR] = print_on_server,
    [KIND_MACADDR] = print_on_server,
    [KIND_GEOMETRY] = print_on_server,
    [KIND_RANGE] = print_on_server,
    [KIND_BOOL] = print_bool,
    [KIND_INT2] = print_int,
    [KIND_INT4] = print_int,
    [KIND_INT8] = print_int,
    [KIND_OID] = print_int,
    [KIND_FLOAT4] = print_float,
    [KIND_FLOAT8] = print_float,
    [KIND_NUMERIC] = print_numeric,
    [KIND_UUID] = print_uuid,
    [KIND_DATE] = print_date,
    [KIND_TIME] = print_time,
    [KIND_TIMESTAMP] = print_timestamp,
    [KIND_TIMESTAMPTZ] = print_timestamp,
    [KIND_INTERVAL] = print_interval,
};

const u8 binary_sizes[KIND_COUNT] = {
    [KIND_BOOL] = 1,      [KIND_INT2] = 2,        [KIND_INT4] = 4,      [KIND_INT8] = 8, [KIND_OID] = 4,
    [KIND_FLOAT4] = 4,    [KIND_FLOAT8] = 8,      [KIND_UUID] = 16,     [KIND_DATE] = 4, [KIND_TIME] = 8,
    [KIND_TIMESTAMP] = 8, [KIND_TIMESTAMPTZ] = 8, [KIND_INTERVAL] = 16,
};

NOINLINE bool take_word(cursor *c, const char *word) {
  const u8 *p = c->at;
  for (; *word; word++, p++)
    if (p == c->end || (is_letter(*p) ? *p | 0x20 : *p) != *word) return false;
  c->at = p;
  return true;
}

NOINLINE bool is_word(cursor c, const char *word) { return take_word(&c, word) && at_end(&c); }
