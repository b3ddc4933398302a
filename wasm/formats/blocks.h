// The input of the writers of JSON, workbooks, Parquet and Arrow. It cuts binary COPY, which may arrive in any pieces,
// into blocks of whole rows. A block has a list of spans for each column, so that a writer can take one column at a
// time.
#pragma once

#include "../types/type.h"

typedef struct {
  type type;     // Of the values as they arrive, with no modifier: text, or text[], if they are `printed`.
  kind declared; // The kind of the column's real type.
  bool printed;  // Each value, or each element, is the server's text and not the binary form.
  span *cells;   // One for each row of the block. Nothing has checked their sizes.
} block_column;

typedef struct {
  u32 count; // The rows in the block.
  u32 width, max_count;
  buffer input;
  u32 consumed;
  bool opened;
  block_column columns[];
} blocks;

// src/formats/blocks.ts has the same values.
enum { BLOCKS_NEED_INPUT = 0, BLOCKS_ENDED = -1, BLOCKS_DAMAGED = -2 };

blocks *blocks_create(u32 width);
void blocks_destroy(blocks *b);
void blocks_set_column(blocks *b, u32 index, kind declared, u8 array_delimiter, u32 element_oid, bool printed);

// Returns where the caller must put the next `len` bytes. The block's spans go stale.
u8 *blocks_add_input(blocks *b, u32 len);

// Makes the next block, of up to `most` rows, and returns how many it has, or else why there is none.
i32 blocks_next(blocks *b, u32 most);
