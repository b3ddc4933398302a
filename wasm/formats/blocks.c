#include "blocks.h"

#define HEADER_BYTES 19
// A block's spans and values should still be in the cache when its last column is read.
#define BLOCK_CELLS 4000
#define BLOCK_BYTES (128u << 10)

// The values were made by a server or by the core. Timestamps are printed in UTC.
static const server origin = {.version = 18, .connected = true, .utc = true};

COLD blocks *blocks_create(u32 width) {
  blocks *b = allocate_zeroed(sizeof *b + width * sizeof(block_column));
  b->width = width;
  b->max_count = 16 + BLOCK_CELLS / (width + 1);
  for (u32 i = 0; i < width; i++) b->columns[i].cells = allocate_zeroed(b->max_count * sizeof(span));
  buffer_room(&b->input, 0);
  return b;
}

COLD void blocks_destroy(blocks *b) {
  for (u32 i = 0; i < b->width; i++) free(b->columns[i].cells);
  buffer_free(&b->input);
  free(b);
}

COLD void blocks_set_column(blocks *b, u32 index, kind declared, u8 array_delimiter, u32 element_oid, bool printed) {
  block_column *c = b->columns + index;
  c->type = (type){printed ? KIND_TEXT : declared, -1, array_delimiter != 0, array_delimiter, element_oid, &origin};
  c->declared = declared;
  c->printed = printed;
}

u8 *blocks_add_input(blocks *b, u32 len) {
  b->input.len -= b->consumed;
  if (b->consumed) memmove(b->input.data, b->input.data + b->consumed, b->input.len);
  b->consumed = b->count = 0;
  u8 *room = buffer_room(&b->input, len);
  b->input.len += len;
  return room;
}

i32 blocks_next(blocks *b, u32 most) {
  const u8 *input = b->input.data;
  u32 end = b->input.len, width = b->width, count = 0;
  if (!b->opened) {
    if (end < HEADER_BYTES) return BLOCKS_NEED_INPUT;
    if (memcmp(input, "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", HEADER_BYTES)) return BLOCKS_DAMAGED;
    b->consumed = HEADER_BYTES;
    b->opened = true;
  }
  i32 why = BLOCKS_NEED_INPUT;
  u32 row = b->consumed, enough = row + BLOCK_BYTES;
  for (most = min_u32(most, b->max_count); count < most && row < enough && end - row >= 2; count++) {
    if (unlikely(load_be16(input + row) != width)) {
      why = load_be16(input + row) == 0xffff ? BLOCKS_ENDED : BLOCKS_DAMAGED;
      break;
    }
    u32 at = row + 2;
    for (block_column *c = b->columns, *last = c + width; c < last; c++) {
      // The padding makes it safe to read a length that is cut off.
      i32 len = (i32)load_be32(input + at);
      c->cells[count] = (span){input + at + 4, len};
      at += 4 + (u32)(len > 0 ? len : 0);
      if (unlikely(at > end || at < row)) goto cut_off;
    }
    row = at;
  }
cut_off:
  b->consumed = row;
  b->count = count;
  return count ? (i32)count : why;
}
