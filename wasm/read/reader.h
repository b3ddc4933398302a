// A reader turns chunks, cut anywhere, into batches.
//
//   input:  | consumed records | the open record ... |
//           0               consumed              input.len
//
// Adding input moves the open record to the front, so memory follows the largest row.
#pragma once

#include "../batch.h"
#include "../fault.h"
#include "ndjson.h"
#include "scan.h"

typedef enum { READ_BATCH, READ_NEED_INPUT, READ_DONE, READ_FAULT, READ_NEW_KEYS } read_status;

typedef enum { LINE_END_UNKNOWN, LINE_END_LF, LINE_END_CR, LINE_END_CRLF } line_end;

enum { FORCE_NULL = 1, FORCE_NOT_NULL = 2 };

// Irregularities in a file that are accepted, with a warning.
typedef enum { REMARK_BLANK_ROW, REMARK_STRAY_QUOTE, REMARK_KINDS } remark_kind;

// The reader goes on after a bad record, unless it cannot know where the next begins.
typedef struct {
  fault code;
  i32 column; // Or -1. For NDJSON, the index of a key.
  u32 detail; // The fields found, or the offset of a bad byte.
  record record;
} read_fault;

typedef struct {
  batch batch; // First, so that a writer can take any source.
  dialect dialect;
  u32 max_row_bytes;
  u32 width; // With 0, a batch is a run of records that have the same number of fields.
  u32 spare; // Empty fields allowed past `width`.
  buffer column_flags;

  buffer input;
  u32 consumed;
  bool input_ended, done;
  double line;
  buffer cells, records, decoded;
  read_fault fault;
  remark remarks[REMARK_KINDS];

  // Text and CSV.
  line_end line_end;
  scan_state state; // As of `scanned`.
  u32 scanned;      // Whole blocks only. A last, partial block is scanned again with more input.
  u32 marked;       // Where the marks reach, the partial block included.
  u32 window;
  u32 valid_end; // The input is UTF-8 up to here,
  u32 ascii_end; // and what is not yet consumed is ASCII up to here.
  buffer marks;
  u32 next_mark, whole_block_marks;
  u32 held_blanks; // Blank lines of a one-column file: NULLs, if a value follows.

  // Binary.
  enum { AT_SIGNATURE, AT_EXTENSION, AT_ROWS, AT_END } stage;
  u32 extension_left;
  u32 needed; // The open row is at least this long.

  // NDJSON, which also uses `scanned` and `valid_end`.
  ndjson_state *ndjson;
} reader;

// Takes over the dialect's buffer.
reader *reader_create(dialect d, u32 max_row_bytes, double first_line);
void reader_destroy(void *r);

// `flags` has FORCE_NULL and FORCE_NOT_NULL, or those of ndjson.h, for each of the first columns.
void reader_set_columns(reader *r, u32 width, u32 spare, const u8 *flags, u32 flag_count);

// Returns where the caller must put the next `len` bytes.
u8 *reader_add_input(reader *r, u32 len);

// Drops the last `len` bytes that were added. None of them may have been read.
void reader_take_back(reader *r, u32 len);

// With `skip`, the next record is passed over as COPY passes over a header: its fields unread.
read_status reader_next(reader *r, u32 max_rows, bool skip);

// For the readers behind reader_next.
read_status read_delimited(reader *r, u32 max_rows, bool skip);
read_status read_binary(reader *r, u32 max_rows);
ndjson_state *ndjson_of(reader *r);
read_status read_ndjson(reader *r, u32 max_rows);
void ndjson_destroy(ndjson_state *s);
void restart_scan(reader *r);
void add_remark(reader *r, remark_kind kind, double line, u32 count);
read_status stop_reading(reader *r, fault code, u32 detail);
