// What the fuzz targets share. An input is a `settings`, then the bytes to read. Any settings are mapped to ones that
// JavaScript would allow, and all zeros are the defaults.
#pragma once

#include "../read/reader.h"
#include "../write/writer.h"
#include "check.h"

// The columns of a wider table take these few settings in turn.
#define COLUMN_SETTINGS 4

typedef struct {
  u8 kind, modifier, array, flags, spelling_kind, spelling_style;
} column_settings;

enum {
  READ_CSV = 1,
  READ_SPREADSHEET = 2,
  READ_SPACES = 4,
  READ_HEADER = 8,
  READ_SPARE = 16,
  READ_LENGTHENED = 32,
  READ_BINARY_VALUE = 64,
};
enum { WRITE_VERBATIM = 4, WRITE_SAME_MARKS = 8, WRITE_CONSTANT = 16 }; // Above the format's two bits.

// seeds.js writes this layout.
typedef struct {
  u8 reading, width, delimiter, quote, escape, null, force, row_limit, cuts, writing, server;
  column_settings columns[COLUMN_SETTINGS];
} settings;

// Each target has one. `input` is padded.
void fuzz(const settings *s, const buffer *input);

// For a buffer whose owner counts on its capacity, and not on the room that it asked for.
void remove_fence(buffer *b);

// writer_write, to the end of the batch.
fault write_rows(writer *w, const batch *b, u32 *row);

// The byte that fills fresh room and padding. No result may depend on it.
extern u8 junk;
void choose_junk(u8 choice);

dialect dialect_from(const settings *s, format f);
server server_from(const settings *s);
type type_from(const column_settings *c, const server *server);
spelling spelling_from(const column_settings *c);
u32 width_from(const settings *s);

// The length of the next chunk. A `*state` of 0 makes no cuts.
u32 next_cut(u32 *state, u32 left);

buffer buffer_of(const void *bytes, u32 len);
void append_quoted(buffer *out, const buffer *element);
bool same_bytes(const buffer *a, const buffer *b);

// A MISSING cell is the same as a NULL.
bool same_cell(span a, span b);
