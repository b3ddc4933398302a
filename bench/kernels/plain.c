// The plain way to do each kernel's job, as the server did it before the work that the kernels follow.
// It is built with the core's compiler, at -O3. It trusts its input, and does not check UTF-8 as the core does.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT(name) __attribute__((export_name(#name))) name
#define ROOM (2 << 20)

typedef struct {
  const char *at;
  int32_t len; // -1 for NULL.
} cell;

static char *in, *decoded, *out;
static cell *cells;
static uint32_t cell_count, crc_table[256];

void EXPORT(prepare)(void) {
  in = malloc(ROOM), decoded = malloc(ROOM), out = malloc(ROOM), cells = malloc(ROOM);
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78u : 0);
    crc_table[byte] = crc;
  }
}

char *EXPORT(input)(void) { return in; }
char *EXPORT(output)(void) { return out; }
cell *EXPORT(cell_list)(void) { return cells; }

// Each reader takes whole rows, and returns the number of cells.

uint32_t EXPORT(read_csv)(uint32_t len) {
  char *to = decoded, *start = to;
  cell *next = cells;
  bool quoted = false, was_quoted = false;
  for (const char *p = in, *end = in + len; p < end;) {
    char c = *p++;
    if (c == '"') {
      if (quoted && *p == '"') *to++ = *p++;
      else quoted = !quoted, was_quoted = true;
    } else if (!quoted && (c == ',' || c == '\n')) {
      *next++ = (cell){start, to > start || was_quoted ? (int32_t)(to - start) : -1};
      start = to, was_quoted = false;
    } else {
      *to++ = c;
    }
  }
  return cell_count = (uint32_t)(next - cells);
}

uint32_t EXPORT(read_text)(uint32_t len) {
  char *to = decoded, *start = to;
  cell *next = cells;
  bool null = false;
  for (const char *p = in, *end = in + len; p < end;) {
    char c = *p++;
    if (c == '\t' || c == '\n') {
      *next++ = (cell){start, null ? -1 : (int32_t)(to - start)};
      start = to, null = false;
    } else if (c == '\\') {
      c = *p++;
      null = c == 'N' && to == start;
      *to++ = c == 'n' ? '\n' : c == 't' ? '\t' : c == 'r' ? '\r' : c;
    } else {
      *to++ = c;
    }
  }
  return cell_count = (uint32_t)(next - cells);
}

static int32_t load_int(const char *p) {
  uint32_t value;
  memcpy(&value, p, 4);
  return (int32_t)__builtin_bswap32(value);
}

uint32_t EXPORT(read_binary)(uint32_t len) {
  cell_count = 0;
  for (const char *p = in; p < in + len;) {
    int fields = p[1];
    for (p += 2; fields--; p += 4 + load_int(p)) cells[cell_count++] = (cell){p + 4, load_int(p)};
  }
  return cell_count;
}

// Each writer takes the cells that were last read, and returns the number of bytes.

static inline __attribute__((always_inline)) uint32_t write_rows(uint32_t width, char delimiter,
                                                                 char *(*put)(char *to, cell value)) {
  char *to = out;
  for (const cell *next = cells, *end = cells + cell_count; next < end; to[-1] = '\n') {
    for (uint32_t column = 0; column < width; column++) {
      to = put(to, *next++);
      *to++ = delimiter;
    }
  }
  return (uint32_t)(to - out);
}

static char *put_csv(char *to, cell value) {
  if (value.len < 0) return to;
  bool needs_quotes = value.len == 0;
  for (int32_t i = 0; i < value.len && !needs_quotes; i++) {
    char c = value.at[i];
    needs_quotes = c == ',' || c == '"' || c == '\n' || c == '\r';
  }
  if (!needs_quotes) return (char *)memcpy(to, value.at, (size_t)value.len) + value.len;
  *to++ = '"';
  for (int32_t i = 0; i < value.len; i++)
    if ((*to++ = value.at[i]) == '"') *to++ = '"';
  *to++ = '"';
  return to;
}

static char *put_text(char *to, cell value) {
  if (value.len < 0) return stpcpy(to, "\\N");
  for (int32_t i = 0; i < value.len; i++) {
    char c = value.at[i];
    if (c == '\\' || (c >= '\b' && c <= '\r')) {
      *to++ = '\\';
      if (c != '\\') c = "btnvfr"[c - '\b'];
    }
    *to++ = c;
  }
  return to;
}

static char *put_int(char *to, cell value) { return to + snprintf(to, 12, "%d", load_int(value.at)); }

// Each element is printed by itself, and then measured, searched for what needs quotes, and copied.
static char *put_uuids(char *to, cell value) {
  *to++ = '{';
  for (const char *p = value.at + 24; p < value.at + value.len; p += 20) {
    char text[37], *digit = text;
    for (int i = 0; i < 16; i++) {
      if (i == 4 || i == 6 || i == 8 || i == 10) *digit++ = '-';
      *digit++ = "0123456789abcdef"[(uint8_t)p[i] >> 4];
      *digit++ = "0123456789abcdef"[p[i] & 15];
    }
    *digit = 0;
    bool needs_quotes = false;
    for (const char *c = text; *c; c++)
      needs_quotes |= *c == '"' || *c == '\\' || *c == '{' || *c == '}' || *c == ',' || *c <= ' ';
    if (needs_quotes) *to++ = '"';
    to = stpcpy(to, text);
    if (needs_quotes) *to++ = '"';
    *to++ = ',';
  }
  to[-1] = '}';
  return to;
}

uint32_t EXPORT(write_csv)(uint32_t width) { return write_rows(width, ',', put_csv); }
uint32_t EXPORT(write_text)(uint32_t width) { return write_rows(width, '\t', put_text); }
uint32_t EXPORT(write_ints)(uint32_t width) { return write_rows(width, '\t', put_int); }
uint32_t EXPORT(write_uuids)(uint32_t width) { return write_rows(width, '\t', put_uuids); }

uint32_t EXPORT(crc32c)(uint32_t len) {
  uint32_t crc = ~0u;
  for (uint32_t i = 0; i < len; i++) crc = crc >> 8 ^ crc_table[(crc ^ (uint8_t)in[i]) & 0xff];
  return ~crc;
}

// A hash table with an entry for each retain. Those of one handle all collide.

#define SLOTS 4096

static uint64_t slots[SLOTS];

// The first slot from the handle's own that holds `wanted`, or -1.
static int32_t find_slot(uint64_t handle, uint64_t wanted) {
  uint32_t first = (uint32_t)(handle * 0x9e3779b97f4a7c15u >> 32);
  for (uint32_t i = 0; i < SLOTS; i++)
    if (slots[(first + i) % SLOTS] == wanted) return (int32_t)((first + i) % SLOTS);
  return -1;
}

static int32_t replace_slot(uint64_t handle, uint64_t from, uint64_t to) {
  int32_t slot = find_slot(handle, from);
  if (slot < 0) return -1;
  slots[slot] = to;
  return 0;
}

int32_t EXPORT(retain)(uint64_t owner, uint64_t handle) { return replace_slot(owner ^ handle, 0, handle); }
int32_t EXPORT(release)(uint64_t owner, uint64_t handle) { return replace_slot(owner ^ handle, handle, 0); }
