// A line takes two passes. The first checks its grammar, and points each cell at its value as
// written. The second decodes the few values that need it. Most lines repeat the keys of the one
// before, so the next known key is tried first, against the input as it stands.
#include "../simd/simd.h"
#include "../types/json.h"
#include "../utf8.h"
#include "json_array.h"
#include "mongo.h"
#include "reader.h"

#define BATCH_BYTES 65536u
// Where lines lack most of many columns, the cells outweigh the input.
#define BATCH_CELLS 65536u
// A file may have endless distinct keys that are left out. Past this many, all keys are forgotten, and JavaScript is
// asked about each again.
#define MAX_KEYS (2 * MAX_COLUMNS)

INLINE json_key *keys_of(ndjson_state *s) { return (json_key *)(void *)s->keys.data; }
INLINE u32 key_count(const ndjson_state *s) { return s->keys.len / sizeof(json_key); }

INLINE u8 flags_of(const reader *r, u32 column) {
  return column < r->column_flags.len ? r->column_flags.data[column] : 0;
}

INLINE bool same_bytes(const u8 *a, const u8 *b, u32 len) {
  for (u32 i = 0; i < len; i += 8) {
    u64 left, right;
    memcpy(&left, a + i, 8);
    memcpy(&right, b + i, 8);
    if ((left ^ right) << (len - i < 8 ? 64 - 8 * (len - i) : 0)) return false;
  }
  return true;
}

COLD static bool is_wrapper(ndjson_state *s, cursor c) {
  const u8 *start = c.at;
  s->unwrapped.len = 0;
  buffer_room(&s->unwrapped, UNWRAPPED_DATE_BYTES);
  return !take_json_value(&c, 1) && unwrap_mongo_value(&(span){start, (i32)(c.at - start)}, &s->unwrapped);
}

// The sort of the value that follows a key. The grammar is checked later.
INLINE member_sort sort_after(ndjson_state *s, cursor c) {
  skip_json_spaces(&c);
  take(&c, ':');
  skip_json_spaces(&c);
  cursor value = c;
  if (!take(&c, '{')) return peek(&c) == 'n' ? MEMBER_NULL : MEMBER_VALUE;
  skip_json_spaces(&c);
  return take(&c, '"') && unlikely(peek(&c) == '$') && is_wrapper(s, value) ? MEMBER_WRAPPER : MEMBER_OBJECT;
}

INLINE bool same_member(const ndjson_state *s, const json_key *a, const json_key *b) {
  return a->hash == b->hash && a->len == b->len && a->parent == b->parent &&
         same_bytes(s->names.data + a->start, s->names.data + b->start, a->len);
}

// Takes any key, adds it if it is new, and sets `*index` to it. The search starts at `*index`.
NOINLINE static fault find_key(ndjson_state *s, cursor *c, i32 parent, u32 *index) {
  u32 start = s->names.len, count = key_count(s);
  fault f = take_json_string(c, &s->names);
  json_key key = {start, s->names.len - start, KEY_LEFT_OUT, .parent = parent, .next = count + 1};
  s->names.len = start;
  if (f) return f;
  if (s->nested) key.sort = sort_after(s, *c);
  const u8 *name = s->names.data + start;
  for (u32 i = 0; i < key.len; i++) key.hash = key.hash * 31 + name[i];
  for (u32 tried = 0, i = *index; tried < count; tried++, i++) {
    if (i >= count) i = 0;
    const json_key *known = keys_of(s) + i;
    if (same_member(s, known, &key) && known->sort == key.sort) return *index = i, OK;
  }
  key.plain = find_json_stop(name, key.len) == key.len;
  s->names.len += key.len;
  buffer_append(&s->keys, &key, sizeof key);
  return *index = count, OK;
}

INLINE bool take_known_key(ndjson_state *s, cursor *c, u32 index, bool nested, i32 parent) {
  if (index >= key_count(s)) return false;
  const json_key *key = keys_of(s) + index;
  if (!key->plain || (u32)(c->end - c->at) < key->len + 2 || c->at[0] != '"' || c->at[key->len + 1] != '"' ||
      !same_bytes(c->at + 1, s->names.data + key->start, key->len))
    return false;
  if (nested && (key->parent != parent || key->sort != sort_after(s, (cursor){c->at + key->len + 2, c->end})))
    return false;
  c->at += key->len + 2;
  return true;
}

// Says whether the value is a string with no escape.
INLINE bool take_plain_string(cursor *c) {
  if (peek(c) != '"') return false;
  const u8 *stop = c->at + 1 + find_json_stop(c->at + 1, (u32)(c->end - c->at) - 1);
  if (stop == c->end || *stop != '"') return false;
  c->at = stop + 1;
  return true;
}

// Set in an entry of `fillers` where the cell is a string with no escape.
#define PLAIN_STRING (1u << 31)
// Set where the cell is NULL because an object that would have held the value is null.
#define NULL_PARENT (1u << 30)

// What the first pass has found in a line.
typedef struct {
  span *cells;
  u32 *fillers;
  u64 room;        // What decoding may need.
  fault key_fault; // A bad key is reported only if the grammar holds.
  i32 bad_key, key_of_bad_value;
  u32 members, last_key;
} line_state;

// For a cell that an earlier member has filled: whether this member overwrites it.
INLINE bool overwrites(ndjson_state *s, u32 filler, u32 index, bool *repeated) {
  if (filler & NULL_PARENT) return true;
  const json_key *earlier = keys_of(s) + (filler & ~PLAIN_STRING), *key = keys_of(s) + index;
  if ((earlier->dotted ^ key->dotted) == (DOTTED_PATH | DOTTED_KEY)) return key->dotted == DOTTED_KEY;
  *repeated = !same_member(s, earlier, key);
  return true;
}

INLINE void fill_cell(reader *r, ndjson_state *s, line_state *l, u32 index, span value, bool plain) {
  u32 *fillers = l->fillers;
  i32 column = keys_of(s)[index].column;
  if (unlikely((u32)column >= r->width)) {
    if (column == KEY_REFUSED && !l->key_fault) l->key_fault = REFUSED_KEY, l->bad_key = (i32)index;
    return;
  }
  if (unlikely(l->cells[column].len != MISSING)) {
    bool repeated = false;
    if (!overwrites(s, fillers[column], index, &repeated)) return;
    if (repeated && !l->key_fault) l->key_fault = REPEATED_COLUMN, l->bad_key = (i32)index;
  }
  l->cells[column] = value;
  fillers[column] = index | (plain ? PLAIN_STRING : 0);
  if (plain) return;
  if (*value.at == '"') l->room += (u32)value.len;
  if (*value.at == '{') l->room += UNWRAPPED_DATE_BYTES;
  if (*value.at == '[' && (flags_of(r, (u32)column) & TAKES_ARRAY)) l->room += ARRAY_GROWTH * (u64)value.len;
}

INLINE void fill_nulls(reader *r, line_state *l, u32 index, span null) {
  ndjson_state *s = r->ndjson;
  const json_key *key = keys_of(s) + index;
  for (u32 i = 0; i < key->null_count; i++) {
    u32 column = ((u32 *)(void *)s->nulls.data)[key->first_null + i];
    if (column >= r->width || l->cells[column].len != MISSING) continue;
    l->cells[column] = null;
    l->fillers[column] = index | NULL_PARENT;
  }
}

NOINLINE static fault read_nested_object(reader *r, cursor *c, line_state *l, i32 parent, u32 depth);

// From after the opening brace. `nested` is a constant, so that flat lines pay nothing for it.
// Calls get `shared`, and never the address of `c` or `index`, which can then stay in registers.
INLINE fault read_object(reader *r, cursor *shared, line_state *l, bool nested, i32 parent, u32 depth) {
  ndjson_state *s = r->ndjson;
  cursor c = *shared;
  fault f;
  skip_json_spaces(&c);
  for (u32 index = 0, before = nested ? l->members : 0; !take(&c, '}'); index++) {
    if (l->members > before && !take(&c, ',')) return shared->at = c.at, BAD_SYNTAX;
    if (unlikely(++l->members > MAX_COLUMNS)) return shared->at = c.at, TOO_MANY_FIELDS;
    skip_json_spaces(&c);
    bool follows = nested && l->members > 1;
    if (follows) index = keys_of(s)[l->last_key].next;
    if (unlikely(!take_known_key(s, &c, index, nested, parent))) {
      u32 found = index;
      shared->at = c.at;
      if ((f = find_key(s, shared, parent, &found))) return f;
      c.at = shared->at, index = found;
    }
    if (follows) keys_of(s)[l->last_key].next = index;
    if (nested) l->last_key = index;
    skip_json_spaces(&c);
    if (!take(&c, ':')) return shared->at = c.at, BAD_SYNTAX;
    skip_json_spaces(&c);
    const u8 *start = c.at;
    bool plain = take_plain_string(&c);
    if (!plain) {
      shared->at = c.at;
      if (nested && keys_of(s)[index].opens && depth < MAX_OPEN_DEPTH && take(shared, '{')) {
        if ((f = read_nested_object(r, shared, l, (i32)index, depth + 1))) return f;
      } else if ((f = take_json_value(shared, depth))) {
        return l->key_of_bad_value = (i32)index, f;
      }
      c.at = shared->at;
    }
    span value = {start, (i32)(c.at - start)};
    fill_cell(r, s, l, index, value, plain);
    if (nested && *start == 'n') fill_nulls(r, l, index, value);
    skip_json_spaces(&c);
  }
  return shared->at = c.at, OK;
}

static fault read_nested_object(reader *r, cursor *c, line_state *l, i32 parent, u32 depth) {
  return read_object(r, c, l, true, parent, depth);
}

// The first pass. Sets `*room` to what decoding may need.
INLINE fault read_members(reader *r, cursor *c, span *cells, i32 *key_at_fault, u64 *room) {
  if (!take(c, '{')) {
    fault f = take_json_value(c, 0);
    return f ? f : (skip_json_spaces(c), at_end(c)) ? NOT_AN_OBJECT : BAD_SYNTAX;
  }
  line_state l = {cells, (u32 *)(void *)r->ndjson->fillers.data, .bad_key = -1, .key_of_bad_value = -1};
  fault f;
  if (r->ndjson->nested) {
    // A copy, since a state whose address is passed on cannot stay in registers.
    line_state passed = l;
    f = read_nested_object(r, c, &passed, NO_PARENT, 1);
    l = passed;
  } else {
    f = read_object(r, c, &l, false, NO_PARENT, 1);
  }
  if (unlikely(f)) return *key_at_fault = l.key_of_bad_value, f;
  skip_json_spaces(c);
  if (!at_end(c)) return BAD_SYNTAX;
  *key_at_fault = l.bad_key;
  *room = l.room;
  return l.key_fault;
}

// The second pass. `decoded` has the room, so it does not move.
INLINE fault decode_cells(reader *r, span *cells, i32 *key_at_fault) {
  ndjson_state *s = r->ndjson;
  const u32 *fillers = (u32 *)(void *)s->fillers.data;
  for (u32 i = 0; i < r->width; i++) {
    span *cell = cells + i;
    if (cell->len == MISSING) continue;
    u8 first = *cell->at, flags = flags_of(r, i);
    if (first == 'n') {
      *cell = NULL_SPAN;
      continue;
    }
    u8 unwrapped =
        unlikely(first == '{') && !(flags & (TAKES_JSON | TAKES_WRAPPERS)) ? unwrap_mongo_value(cell, &r->decoded) : 0;
    s->held[i] |= unwrapped                      ? unwrapped
                  : first == '"'                 ? HELD_STRING
                  : first <= '9'                 ? HELD_NUMBER
                  : first == 't' || first == 'f' ? HELD_BOOLEAN
                                                 : HELD_CONTAINER;
    bool string = first == '"' && (flags & (TAKES_JSON | TAKES_ARRAY)) != TAKES_JSON;
    if (string && (fillers[i] & PLAIN_STRING)) {
      *cell = (span){cell->at + 1, cell->len - 2};
    } else if (string || (first == '[' && (flags & TAKES_ARRAY))) {
      u32 start = r->decoded.len;
      cursor c = {cell->at, cell->at + cell->len};
      fault f = string ? take_json_string(&c, &r->decoded) : json_to_array(c, flags, &r->decoded);
      if (unlikely(f)) return *key_at_fault = (i32)fillers[i], f;
      *cell = (span){r->decoded.data + start, (i32)(r->decoded.len - start)};
    }
  }
  return OK;
}

// Finds where the open line ends. False if that has not come yet.
INLINE bool find_line_end(reader *r, u32 *end) {
  if (r->scanned < r->consumed) r->scanned = r->consumed;
  r->scanned += find_stop(r->input.data + r->scanned, r->input.len - r->scanned, (stop_bytes){'\n', '\n', '\n', '\n'});
  *end = r->scanned;
  return r->scanned < r->input.len || (r->input_ended && r->consumed < r->input.len);
}

// A line that cannot join the batch waits, and is the first of the next.
static read_status read_line(reader *r, u32 line_end) {
  ndjson_state *s = r->ndjson;
  const u8 *raw = r->input.data;
  u32 start = r->consumed, end = line_end - (line_end > start && raw[line_end - 1] == '\r');
  if (unlikely(key_count(s) > MAX_KEYS || s->names.len > r->max_row_bytes)) s->keys.len = s->names.len = 0;
  u32 keys_before = key_count(s), names_before = s->names.len;
  span *cells = (span *)(void *)buffer_room(&r->cells, r->width * sizeof(span));
  for (u32 i = 0; i < r->width; i++) cells[i] = (span){NULL, MISSING};

  cursor c = {raw + start, raw + end};
  read_fault problem = {.column = -1, .record = {start, end, r->line}};
  u64 room = 0;
  skip_json_spaces(&c);
  bool blank = at_end(&c);
  if (unlikely(end - start > r->max_row_bytes)) problem.code = ROW_TOO_LARGE;
  else if (unlikely(end > r->valid_end)) problem.code = BAD_ENCODING, c.at = raw + r->valid_end;
  else if (!blank) problem.code = read_members(r, &c, cells, &problem.column, &room);

  bool valid = !problem.code || problem.code == REFUSED_KEY || problem.code == REPEATED_COLUMN;
  if (unlikely(key_count(s) > keys_before)) {
    if (valid && !r->batch.rows) return s->first_new_key = keys_before, READ_NEW_KEYS;
    s->keys.len = keys_before * sizeof(json_key);
    s->names.len = names_before;
    if (problem.column >= (i32)keys_before) problem.column = -1;
    if (valid) return READ_BATCH;
  }
  if (r->batch.rows && !blank) {
    if (problem.code || r->decoded.len + room >= r->decoded.capacity) return READ_BATCH;
  }
  if (!problem.code && !blank) {
    if (!r->batch.rows) buffer_room(&r->decoded, room + BATCH_BYTES);
    problem.code = decode_cells(r, cells, &problem.column);
  }
  if (unlikely(problem.code) && r->batch.rows) return READ_BATCH;

  r->consumed = min_u32(line_end + 1, r->input.len);
  r->line++;
  if (unlikely(problem.code)) {
    problem.detail = (u32)(c.at - raw);
    r->fault = problem;
    r->done = problem.code == ROW_TOO_LARGE;
    return READ_FAULT;
  }
  if (unlikely(blank)) {
    add_remark(r, REMARK_BLANK_ROW, problem.record.line, 1);
  } else {
    *(record *)(void *)buffer_room(&r->records, sizeof(record)) = problem.record;
    r->records.len += sizeof(record);
    r->cells.len += r->width * (u32)sizeof(span);
    r->batch.rows++;
  }
  return READ_NEED_INPUT;
}

ndjson_state *ndjson_of(reader *r) { return r->ndjson ? r->ndjson : (r->ndjson = allocate_zeroed(sizeof *r->ndjson)); }

read_status read_ndjson(reader *r, u32 max_rows) {
  ndjson_of(r);
  buffer_room(&r->ndjson->fillers, 4 * (u64)r->width);
  buffer_room(&r->ndjson->names, 0);
  r->batch.width = r->width;
  r->decoded.len = 0;
  u32 first = r->consumed, end;
  while (find_line_end(r, &end)) {
    if (r->valid_end < r->consumed) r->valid_end = r->consumed;
    // Past the line, since one long check is faster than many short ones.
    if (r->valid_end < end) {
      u32 ahead = min_u32(r->input.len - end, BATCH_BYTES);
      r->valid_end += utf8_valid_prefix(r->input.data + r->valid_end, end + ahead - r->valid_end);
    }
    read_status status = read_line(r, end);
    if (status != READ_NEED_INPUT) return status;
    bool full =
        r->batch.rows >= max_rows || r->consumed - first >= BATCH_BYTES || r->cells.len >= BATCH_CELLS * sizeof(span);
    if (full && r->batch.rows) return READ_BATCH;
  }
  if (r->batch.rows) return READ_BATCH;
  if (r->input.len - r->consumed > r->max_row_bytes + 1) return stop_reading(r, ROW_TOO_LARGE, 0);
  return r->input_ended ? READ_DONE : READ_NEED_INPUT;
}

COLD void ndjson_destroy(ndjson_state *s) {
  if (!s) return;
  buffer_free(&s->keys);
  buffer_free(&s->names);
  buffer_free(&s->fillers);
  buffer_free(&s->nulls);
  buffer_free(&s->unwrapped);
  free(s);
}
