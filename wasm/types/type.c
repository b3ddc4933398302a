#include "type.h"

static fault print_on_server(const type *t, const u8 *in, u32 len, buffer *out) {
  (void)t, (void)in, (void)len, (void)out;
  return UNSURE;
}

const kernels kernels_of[KIND_COUNT] = {
    [KIND_TEXT] = {parse_text, print_text, 0},
    [KIND_VARCHAR] = {parse_text, print_text, 0},
    [KIND_BPCHAR] = {parse_text, print_text, 0},
    [KIND_NAME] = {parse_text, print_text, 0},
    [KIND_JSON] = {parse_json, print_json, 0},
    [KIND_JSONB] = {parse_json, print_json, 0},
    [KIND_BYTEA] = {parse_bytea, print_bytea, 0},
    [KIND_VECTOR] = {parse_vector, print_vector, 0},
    [KIND_HALFVEC] = {parse_vector, print_vector, 0},
    [KIND_INET] = {parse_inet, print_on_server, 0},
    [KIND_CIDR] = {parse_inet, print_on_server, 0},
    [KIND_MACADDR] = {parse_macaddr, print_on_server, 0},
    [KIND_GEOMETRY] = {parse_geometry, print_on_server, 0},
    [KIND_RANGE] = {parse_range, print_on_server, 0},
    [KIND_BOOL] = {parse_bool, print_bool, 1},
    [KIND_INT2] = {parse_int, print_int, 2},
    [KIND_INT4] = {parse_int, print_int, 4},
    [KIND_INT8] = {parse_int, print_int, 8},
    [KIND_OID] = {parse_int, print_int, 4},
    [KIND_FLOAT4] = {parse_float, print_float, 4},
    [KIND_FLOAT8] = {parse_float, print_float, 8},
    [KIND_NUMERIC] = {parse_numeric, print_numeric, 0},
    [KIND_UUID] = {parse_uuid, print_uuid, 16},
    [KIND_DATE] = {parse_date, print_date, 4},
    [KIND_TIME] = {parse_time, print_time, 8},
    [KIND_TIMESTAMP] = {parse_timestamp, print_timestamp, 8},
    [KIND_TIMESTAMPTZ] = {parse_timestamp, print_timestamp, 8},
    [KIND_INTERVAL] = {parse_interval, print_interval, 16},
};

OUTLINE bool take_word(cursor *c, const char *word) {
  const u8 *p = c->at;
  for (; *word; word++, p++)
    if (p == c->end || (is_letter(*p) ? *p | 0x20 : *p) != *word) return false;
  c->at = p;
  return true;
}

OUTLINE bool is_word(cursor c, const char *word) { return take_word(&c, word) && at_end(&c); }
