#include "mongo.h"
#include "../simd/simd.h"
#include "../spelling/spelling.h"
#include "../types/calendar.h"
#include "../types/json.h"
#include "ndjson.h"

#define MILLISECONDS_BEFORE_2000 946684800000ll

// Narrows an object to what follows its first key, if that is one of `keys`.
static bool enter(cursor *c, const char *keys) {
  cursor next = {c->at, c->end - 1};
  if (!take(&next, '{')) return false;
  skip_json_spaces(&next);
  if (!take_listed(&next, keys)) return false;
  skip_json_spaces(&next);
  take(&next, ':');
  skip_json_spaces(&next);
  while (next.end[-1] <= ' ') next.end--;
  *c = next;
  return true;
}

// Narrows it to the inside of one string with no escape. A second member of the object would bring more quotes.
static bool unquote(cursor *c) {
  u32 len = (u32)(c->end - c->at);
  if (*c->at != '"' || c->end[-1] != '"' || count_byte(c->at, len, '"') != 2 || count_byte(c->at, len, '\\'))
    return false;
  *c = (cursor){c->at + 1, c->end - 1};
  return true;
}

static bool print_milliseconds(cursor *c, buffer *out) {
  bool negative = take(c, '-');
  u32 digits = (u32)(c->end - c->at), start = out->len;
  u64 value = 0;
  if (digits - 1 > 14 || digit_prefix(c->at, digits) != digits) return false;
  take_digits(c, &value);
  u8 micros[8];
  store_be64(micros, (u64)(((negative ? -(i64)value : (i64)value) - MILLISECONDS_BEFORE_2000) * 1000));
  if (print_value(&(type){.kind = KIND_TIMESTAMPTZ, .modifier = -1, .server = &(server){0}}, micros, 8, out))
    return false;
  *c = (cursor){out->data + start, out->data + out->len};
  return true;
}

COLD u8 unwrap_mongo_value(span *cell, buffer *out) {
  cursor c = {cell->at, cell->at + cell->len};
  bool is_date = enter(&c, "\"$date\"|");
  bool is_number = enter(&c, "\"$numberlong\"|\"$numberint\"|\"$numberdouble\"|\"$numberdecimal\"|");
  if (!is_date && !is_number && !enter(&c, "\"$oid\"|\"$uuid\"|")) return 0;
  bool is_string = unquote(&c);
  if (is_date && (is_number || !is_string) ? !print_milliseconds(&c, out) : !is_string) return 0;
  *cell = (span){c.at, (i32)(c.end - c.at)};
  return is_number && !is_date ? HELD_NUMBER : HELD_STRING;
}
