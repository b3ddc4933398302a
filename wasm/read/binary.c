// Reads COPY's binary format. A length in the stream is only ever compared with the input that has really arrived, and
// with the row limit: it never sizes an allocation.
#include "reader.h"

#define HEADER_BYTES 19
#define MAX_BATCH_BYTES 65536

static read_status out_of_input(reader *r) {
  if (!r->input_ended) return READ_NEED_INPUT;
  return stop_reading(r, r->stage == AT_SIGNATURE ? BAD_SIGNATURE : TRUNCATED, 0);
}

// Returns READ_BATCH once the rows can be read.
COLD static read_status read_header(reader *r) {
  if (r->stage == AT_SIGNATURE) {
    const u8 *p = r->input.data;
    if (memcmp(p, "PGCOPY\n\377\r\n", min_u32(r->input.len, 11))) return stop_reading(r, BAD_SIGNATURE, 0);
    if (r->input.len < HEADER_BYTES) return out_of_input(r);
    r->extension_left = load_be32(p + 15);
    // The high 16 flags are critical: a reader that does not know one must stop.
    if (load_be16(p + 11) || (i32)r->extension_left < 0) return stop_reading(r, BAD_SIGNATURE, 0);
    r->consumed = HEADER_BYTES;
    r->stage = AT_EXTENSION;
  }
  u32 skipped = min_u32(r->extension_left, r->input.len - r->consumed);
  r->consumed += skipped;
  if ((r->extension_left -= skipped)) return out_of_input(r);
  r->stage = AT_ROWS;
  return READ_BATCH;
}

// Sets `needed` to the row's length, or, if the row is cut off, to a length that it must reach.
INLINE fault read_row(reader *r, span *cells, const u8 *row, u32 available) {
  // Nothing past the limit is looked at, so that the fault does not depend on how much has arrived.
  u32 at = 2, reach = min_u32(available, r->max_row_bytes);
  for (span *cell = cells, *end = cells + r->width; cell < end; cell++) {
    if ((at += 4) > reach) break;
    // The next field's offset depends on this length, so a short length or a NULL is read without swapping bytes.
    u32 word, null_bits;
    memcpy(&word, row + at - 4, 4);
    null_bits = -(u32)(word == UINT32_MAX);
    u32 len = (word & ~null_bits) >> 24;
    if (unlikely(word << 8 & ~null_bits) && (i32)(len = load_be32(row + at - 4)) < 0) return BAD_FIELD_LENGTH;
    *cell = (span){row + at, (i32)(len | null_bits)};
    at += len;
  }
  r->needed = at;
  return at > r->max_row_bytes ? ROW_TOO_LARGE : OK;
}

read_status read_binary(reader *r, u32 max_rows) {
  if (r->stage < AT_ROWS) {
    read_status status = read_header(r);
    if (status != READ_BATCH) return status;
  }
  r->batch.width = r->width;
  u32 first = r->consumed, cell_bytes = r->width * (u32)sizeof(span);
  while (r->stage == AT_ROWS && r->batch.rows < max_rows && r->consumed - first < MAX_BATCH_BYTES) {
    const u8 *row = r->input.data + r->consumed;
    u32 available = r->input.len - r->consumed;
    if (available < 2 || available < r->needed) break;
    u32 count = load_be16(row);
    if (count == 0xffff) {
      r->consumed += 2;
      r->stage = AT_END;
      break;
    }
    span *cells = (span *)(void *)buffer_room(&r->cells, cell_bytes);
    fault code = count < r->width   ? TOO_FEW_FIELDS
                 : count > r->width ? TOO_MANY_FIELDS
                                    : read_row(r, cells, row, available);
    if (unlikely(code)) {
      r->needed = 0;
      return r->batch.rows ? READ_BATCH : stop_reading(r, code, count);
    }
    if (r->needed > available) break;
    *(record *)(void *)buffer_room(&r->records, sizeof(record)) =
        (record){r->consumed, r->consumed + r->needed, r->line++};
    r->records.len += sizeof(record);
    r->cells.len += cell_bytes;
    r->consumed += r->needed;
    r->needed = 0;
    r->batch.rows++;
  }
  if (r->batch.rows) return READ_BATCH;
  if (r->stage == AT_ROWS) return out_of_input(r);
  if (r->consumed < r->input.len) return stop_reading(r, DATA_AFTER_END, 0);
  return r->input_ended ? READ_DONE : READ_NEED_INPUT;
}
