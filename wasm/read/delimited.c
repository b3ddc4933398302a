// Reads COPY's text format and CSV. It scans the input a window at a time, and turns the marks of whole records into
// cells. read_record has every rule, and read_plain_records is the fast path for ordinary records.
#include "../simd/simd.h"
#include "../utf8.h"
#include "fields.h"
#include "reader.h"

// Small enough that the input, its marks and its cells stay in the second-level cache. It is a little more than
// a chunk, so that a chunk and the open record before it make one batch.
#define MAX_WINDOW (144u << 10)
#define MAX_HELD_BLANKS_AT_ONCE 4096u
// Past this many fields a record is bad in any case, and its marks would only fill memory.
#define MAX_MARKED_FIELDS (2 * MAX_COLUMNS)

INLINE u32 *marks_of(reader *r) { return (u32 *)(void *)r->marks.data; }
INLINE u32 mark_count(const reader *r) { return r->marks.len / 4; }

INLINE bool ends_record(const reader *r, u32 mark) { return r->input.data[mark_offset(mark)] != r->dialect.delimiter; }

void restart_scan(reader *r) {
  r->state = (scan_state){0};
  r->scanned = r->marked = r->valid_end = r->ascii_end = r->consumed;
  r->marks.len = r->next_mark = r->whole_block_marks = 0;
}

static void scan_window(reader *r, u32 limit) {
  u32 kept = r->whole_block_marks - r->next_mark;
  u32 *marks = marks_of(r);
  memmove(marks, marks + r->next_mark, kept * sizeof *marks);
  kept = min_u32(kept, MAX_MARKED_FIELDS);
  r->next_mark = 0;
  r->marks.len = kept * 4;

  u32 to = min_u32(limit, r->scanned + r->window), whole = to - (to - r->scanned) % 64;
  u32 *end = (u32 *)(void *)buffer_room(&r->marks, 4 * (u64)(to - r->scanned + 1));
  end = scan(&r->dialect, &r->state, r->input.data, r->scanned, whole, end);
  r->whole_block_marks = (u32)(end - marks_of(r));
  scan_state tail = r->state;
  end = scan(&r->dialect, &tail, r->input.data, whole, to, end);
  buffer_end_at(&r->marks, (u8 *)end);
  r->scanned = whole;
  r->marked = to;
  r->window = min_u32(r->window * 2, MAX_WINDOW);
}

// The last record needs no line end. It gets one past the input, where it cannot be seen.
COLD static void mark_end_of_input(reader *r) {
  u32 start = mark_count(r) > r->next_mark ? mark_offset(marks_of(r)[mark_count(r) - 1]) + 1 : r->consumed;
  u32 len = r->input.len - start;
  u8 special = r->dialect.format == FORMAT_CSV ? r->dialect.quote : '\\';
  u32 mark = make_mark(r->input.len, r->dialect.backslashed || count_byte(r->input.data + start, len, special) > 0);
  r->input.data[r->input.len] = '\n';
  buffer_append(&r->marks, &mark, 4);
}

INLINE line_end line_end_at(const reader *r, u32 at) {
  const u8 *raw = r->input.data;
  if (at == r->input.len) return LINE_END_UNKNOWN;
  if (raw[at] == '\n') return LINE_END_LF;
  return at + 1 < r->input.len && raw[at + 1] == '\n' ? LINE_END_CRLF : LINE_END_CR;
}

INLINE u32 line_end_bytes(line_end style) { return (u32)(style != LINE_END_UNKNOWN) + (style == LINE_END_CRLF); }

// A backslash at the very end of the input escapes nothing, and COPY drops it.
COLD static u32 without_dangling_backslash(const u8 *p, u32 len) {
  u32 run = 0;
  while (run < len && p[len - 1 - run] == '\\') run++;
  return len - run % 2;
}

// The offset of the first `\.` in text, or `end`.
COLD static u32 find_end_marker(const u8 *raw, u32 at, u32 end) {
  for (; at + 1 < end; at++)
    if (raw[at] == '\\' && raw[++at] == '.') return at - 1;
  return end;
}

INLINE decoded decode_field(reader *r, span *cell, const u8 *p, u32 len) {
  const dialect *d = &r->dialect;
  // NULL is matched before unescaping: the fields \N and \\N differ, yet one decodes to the other.
  // But \. is found before that, even in the NULL string.
  if ((d->format == FORMAT_TEXT || d->backslashed) && is_null_marker(d, p, len) &&
      (likely(len == 2 && p[1] == 'N') || find_end_marker(p, 0, len) == len)) {
    *cell = NULL_SPAN;
    return (decoded){0};
  }
  u8 *to = r->decoded.data + r->decoded.len;
  decoded field = d->format == FORMAT_TEXT ? decode_text_field(to, p, len)
                  : d->backslashed         ? decode_backslashed_field(d, to, p, len)
                  : d->spreadsheet         ? decode_spreadsheet_field(d, to, p, len)
                                           : decode_csv_field(d, to, p, len);
  r->decoded.len += field.len;
  *cell = (span){to, (i32)field.len};
  return field;
}

INLINE span plain_cell(const dialect *d, const u8 *p, u32 len) {
  return (span){p, is_null_marker(d, p, len) ? -1 : (i32)len};
}

static bool is_blank(span cell) {
  for (i32 i = 0; i < cell.len; i++)
    if (!is_space(cell.at[i])) return false;
  return true;
}

INLINE void add_row(reader *r, u32 start, u32 end, double line) {
  *(record *)(void *)(r->records.data + r->records.len) = (record){start, end, line};
  r->records.len += sizeof(record);
  r->cells.len += r->batch.width * (u32)sizeof(span);
  r->batch.rows++;
}

INLINE span *next_cells(reader *r) { return (span *)(void *)(r->cells.data + r->cells.len); }

// The line breaks inside a record's fields. A lone CR counts only where it ends the file's lines.
static u32 inner_lines(const reader *r, u32 start, u32 end, line_end style) {
  bool by_return = (style ? style : r->line_end) == LINE_END_CR;
  return count_byte(r->input.data + start, end - start, by_return ? '\r' : '\n');
}

INLINE bool may_be_blank(const span *cells, u32 width) {
  for (u32 i = 0; i < width; i++)
    if (cells[i].len > 0 && cells[i].at[0] > ' ') return false;
  return true;
}

// Whether a CSV field is on one line, and has quotes at its two ends only. Its value can then stay where it is.
INLINE bool is_simply_quoted(u8 quote, const u8 *p, u32 len) {
  return len >= 2 && *p == quote && p[len - 1] == quote &&
         find_stop(p + 1, len - 2, (stop_bytes){quote, '\n', '\r', '\r'}) == len - 2;
}

// Cuts one record into cells. Returns how many are not final yet, as they must be decoded or may be the NULL string, or
// -1 if a line ends before the last field. It calls nothing, so its loop keeps all that it needs in registers.
INLINE i32 cut_record(const dialect *d, const u8 *raw, u32 at, const u32 *mark, span *cell, u32 width) {
  i32 unfinished = 0;
  for (const u32 *last = mark + width - 1;; mark++, cell++) {
    u32 end = mark_offset(*mark), len = end - at;
    *cell = (span){raw + at, (i32)len - (d->null.len ? 0 : !len)};
    if (unlikely(mark_is_encoded(*mark))) {
      bool doubles_quotes = d->format == FORMAT_CSV && d->escape == d->quote;
      if (doubles_quotes && is_simply_quoted(d->quote, raw + at, len)) *cell = (span){raw + at + 1, (i32)len - 2};
      else unfinished++;
    } else if (d->null.len) {
      unfinished += len == d->null.len;
    }
    if (mark == last) return unfinished;
    if (unlikely(raw[end] != d->delimiter)) return -1;
    at = end + 1;
  }
}

// False if a field needs more than the common rules.
NOINLINE static bool finish_cells(reader *r, u32 at, const u32 *marks, span *cells, u32 width) {
  for (u32 i = 0, before = r->decoded.len; i < width; at = mark_offset(marks[i++]) + 1) {
    const u8 *p = r->input.data + at;
    u32 len = mark_offset(marks[i]) - at;
    if (!mark_is_encoded(marks[i])) {
      cells[i] = plain_cell(&r->dialect, p, len);
    } else if (cells[i].at == p) {
      decoded field = decode_field(r, cells + i, p, len);
      if (field.fault || field.stray_quote) return r->decoded.len = before, false;
    }
  }
  return true;
}

// Reads records until one needs more than the common rules.
INLINE void read_records_of(reader *r, const dialect *d, u32 marks_end, u32 max_rows) {
  const u8 *raw = r->input.data;
  const u32 width = r->batch.width, end_bytes = line_end_bytes(r->line_end), *mark = marks_of(r) + r->next_mark;
  span *cells = next_cells(r);
  record *first = (record *)(void *)(r->records.data + r->records.len), *next = first;
  record *limit = first + min_u32((marks_end - r->next_mark) / width, max_rows - r->batch.rows);
  u32 start = r->consumed;
  for (; next < limit; next++, mark += width, cells += width) {
    u32 end = mark_offset(mark[width - 1]), decoded_before = r->decoded.len;
    if (raw[end] == d->delimiter || end > r->valid_end || end - start > r->max_row_bytes) break;
    if (line_end_at(r, end) != r->line_end) break;
    i32 unfinished = cut_record(d, raw, start, mark, cells, width);
    if (unfinished && (unfinished < 0 || !finish_cells(r, start, mark, cells, width))) break;
    if (d->spreadsheet && unlikely(may_be_blank(cells, width))) {
      r->decoded.len = decoded_before;
      break;
    }
    *next = (record){start, end, r->line};
    r->line += 1 + (unfinished ? inner_lines(r, start, end, r->line_end) : 0);
    start = end + end_bytes;
  }
  u32 rows = (u32)(next - first);
  r->records.len += rows * (u32)sizeof(record);
  r->cells.len += rows * width * (u32)sizeof(span);
  r->batch.rows += rows;
  r->next_mark += rows * width;
  r->consumed = start;
}

// The usual CSV gets a copy of the loop that asks nothing about its dialect.
NOINLINE static void read_plain_records(reader *r, u32 marks_end, u32 max_rows) {
  const dialect d = r->dialect;
  if (d.format != FORMAT_CSV || d.null.len || d.quote != '"' || d.escape != '"')
    return read_records_of(r, &d, marks_end, max_rows);
  const dialect usual = {FORMAT_CSV, d.delimiter, '"', '"', .spreadsheet = d.spreadsheet};
  read_records_of(r, &usual, marks_end, max_rows);
}

// Fills in the cells of a record of `count` fields, and says what is wrong with it.
static read_fault read_fields(reader *r, const u32 *marks, u32 count, u32 *stray_quotes) {
  const dialect *d = &r->dialect;
  read_fault result = {.column = -1};
  span *cells = next_cells(r);
  for (u32 i = 0, at = r->consumed; i < count; at = mark_offset(marks[i++]) + 1) {
    const u8 *p = r->input.data + at;
    u32 end = mark_offset(marks[i]), len = end - at;
    if (d->space_after_delimiter && i > 0 && len > 0 && *p == ' ') p++, len--;
    if (d->format == FORMAT_TEXT && end == r->input.len) len = without_dangling_backslash(p, len);

    if (mark_is_encoded(marks[i])) {
      decoded field = decode_field(r, cells + i, p, len);
      *stray_quotes += field.stray_quote;
      // COPY finds a misplaced \. while it reads the line, before it decodes any field.
      if (field.fault && (!result.code || field.fault == BAD_END_MARKER))
        result = (read_fault){.code = field.fault, .column = (i32)i, .detail = UINT32_MAX};
    } else {
      cells[i] = plain_cell(d, p, len);
    }

    u8 flags = i < r->column_flags.len ? r->column_flags.data[i] : 0;
    if (cells[i].len < 0) {
      if (flags & FORCE_NOT_NULL) cells[i] = (span){p, (i32)len};
    } else if ((flags & FORCE_NULL) && is_null_marker(d, cells[i].at, (u32)cells[i].len)) {
      cells[i] = NULL_SPAN;
    }
  }
  return result;
}

// What COPY finds while it reads a line, before it looks at fields.
static read_fault check_line(const reader *r, const u32 *marks, u32 end, line_end style) {
  const dialect *d = &r->dialect;
  read_fault result = {.column = -1};
  if (end - r->consumed > r->max_row_bytes) {
    result.code = ROW_TOO_LARGE;
  } else if (end > r->valid_end) {
    bool marker_first = d->format == FORMAT_TEXT && find_end_marker(r->input.data, r->consumed, end) + 2 < r->valid_end;
    result = (read_fault){.code = marker_first ? BAD_END_MARKER : BAD_ENCODING, .detail = r->valid_end};
    while (mark_offset(marks[result.column]) < r->valid_end) result.column++;
  } else if (!d->spreadsheet && style && r->line_end && style != r->line_end) {
    result.code = MIXED_LINE_ENDS;
  }
  return result;
}

static bool is_end_marker(const reader *r, u32 end, line_end style) {
  const u8 *p = r->input.data + r->consumed;
  if (r->dialect.format != FORMAT_TEXT || end - r->consumed != 2 || p[0] != '\\' || p[1] != '.') return false;
  return style && (!r->line_end || style == r->line_end || (style == LINE_END_CRLF && r->line_end == LINE_END_CR));
}

// Gives up only the first line of a record whose quote never closes, and reads on from the next.
COLD static void resume_after_first_line(reader *r, read_fault *problem, u32 quote_at) {
  u32 start = problem->record.start;
  u32 end = quote_at +
            find_stop(r->input.data + quote_at, problem->record.end - quote_at, (stop_bytes){'\n', '\r', '\n', '\r'});
  line_end style = line_end_at(r, end);
  problem->record.end = end;
  r->line = problem->record.line + 1 + inner_lines(r, start, end, style);
  r->consumed = end + line_end_bytes(style);
  restart_scan(r);
  r->window = 64; // A file of such lines must not cost a full window for each.
}

typedef enum { RECORD_READ, RECORD_WAITS, RECORD_BAD } record_outcome;

// A record that cannot join the batch waits, and is the first of the next.
NOINLINE static record_outcome read_record(reader *r, u32 max_rows, bool skip) {
  const dialect *d = &r->dialect;
  const u32 *marks = marks_of(r) + r->next_mark;
  u32 count = 1;
  while (!ends_record(r, marks[count - 1])) count++;
  u32 start = r->consumed, end = mark_offset(marks[count - 1]), stray_quotes = 0;
  line_end style = line_end_at(r, end);
  if (is_end_marker(r, end, style)) {
    r->done = true;
    return RECORD_WAITS;
  }

  read_fault problem = check_line(r, marks, end, style);
  bool blank = false;
  if (skip) {
    if (!problem.code && d->format == FORMAT_TEXT && find_end_marker(r->input.data, start, end) < end)
      problem.code = BAD_END_MARKER;
  } else if (unlikely(count > MAX_MARKED_FIELDS) && !problem.code) {
    // Some of its marks may have been dropped, so its fields cannot be told apart.
    blank = d->spreadsheet && count_byte(r->input.data + start, end - start, d->delimiter) == end - start;
    if (!blank) problem = (read_fault){.code = TOO_MANY_FIELDS, .column = -1, .detail = count};
  } else if (!problem.code) {
    if (!r->batch.rows) r->batch.width = r->width ? r->width : min_u32(count, MAX_COLUMNS);
    u32 width = r->batch.width, filled = count;
    problem = read_fields(r, marks, count, &stray_quotes);
    while (!problem.code && d->spreadsheet && filled > 0 && is_blank(next_cells(r)[filled - 1])) filled--;
    // In one column, quotes or spaces are a value.
    blank = filled == 0 && (r->width != 1 || start == end || count > 1);
    bool fits = count == width || (count > width && count <= width + r->spare && filled <= width);
    if (!problem.code && !fits && !blank)
      problem = (read_fault){.code = count < width ? TOO_FEW_FIELDS : TOO_MANY_FIELDS,
                             .column = count < width ? (i32)count : -1,
                             .detail = count};
  }

  // Held blank lines become NULL rows once a value follows. A row that is too large does not release them, since it may
  // be refused before its end has come.
  if (r->held_blanks && !blank && problem.code != ROW_TOO_LARGE) {
    r->batch.width = 1;
    for (u32 n = min_u32(MAX_HELD_BLANKS_AT_ONCE, max_rows - r->batch.rows); r->held_blanks && n > 0; n--) {
      *next_cells(r) = NULL_SPAN;
      add_row(r, start, start, r->line - r->held_blanks--);
    }
    return RECORD_WAITS;
  }
  if (problem.code && r->batch.rows) return RECORD_WAITS;

  problem.record = (record){start, end, r->line};
  if (blank && r->width == 1) r->held_blanks++;
  else if (blank) add_remark(r, REMARK_BLANK_ROW, r->line, 1);
  else if (!problem.code && !skip) add_row(r, start, end, r->line);
  add_remark(r, REMARK_STRAY_QUOTE, r->line, stray_quotes);

  r->line += 1 + inner_lines(r, start, end, style);
  r->consumed = end + line_end_bytes(style);
  r->next_mark += count;
  if (style && (d->spreadsheet || !r->line_end)) r->line_end = style;
  if (!problem.code) return RECORD_READ;

  if (problem.code == OPEN_QUOTE && d->spreadsheet)
    resume_after_first_line(r, &problem, problem.column ? mark_offset(marks[problem.column - 1]) : start);
  r->done = problem.code == ROW_TOO_LARGE;
  r->fault = problem;
  return RECORD_BAD;
}

// Makes sure that the marks reach the end of a record, and returns their count up to the last
// such end. Returns 0 if the input holds no whole record.
static u32 mark_whole_records(reader *r) {
  // A CR at the very end may be half of a CRLF.
  u32 limit = r->input.len - (!r->input_ended && r->input.len && r->input.data[r->input.len - 1] == '\r');
  for (;;) {
    u32 end = mark_count(r);
    while (end > r->next_mark && !ends_record(r, marks_of(r)[end - 1])) end--;
    if (end > r->next_mark) return end;
    if (r->marked < limit) {
      if (r->next_mark > r->whole_block_marks) restart_scan(r);
      scan_window(r, limit);
    } else if (r->input_ended && r->consumed < r->input.len) {
      mark_end_of_input(r);
    } else {
      return 0;
    }
  }
}

read_status read_delimited(reader *r, u32 max_rows, bool skip) {
  for (u32 marks_end; (marks_end = mark_whole_records(r));) {
    u32 end = mark_offset(marks_of(r)[marks_end - 1]);
    if (r->ascii_end < r->consumed) r->ascii_end = r->consumed;
    if (r->ascii_end < end) r->ascii_end += ascii_prefix(r->input.data + r->ascii_end, end - r->ascii_end);
    if (r->valid_end < r->ascii_end) r->valid_end = r->ascii_end;
    if (r->valid_end < end) r->valid_end += utf8_valid_prefix(r->input.data + r->valid_end, end - r->valid_end);

    // All the room is taken first, so that no cell's pointer goes stale.
    u32 most = marks_end - r->next_mark + (r->width == 1 ? MAX_HELD_BLANKS_AT_ONCE : 0);
    r->decoded.len = 0;
    buffer_room(&r->decoded, end - r->consumed);
    buffer_room(&r->cells, (u64)most * sizeof(span));
    buffer_room(&r->records, (u64)(most / (r->width ? r->width : 1) + 1) * sizeof(record));

    bool plain = !r->column_flags.len && !r->dialect.space_after_delimiter;
    while (r->next_mark < marks_end && r->batch.rows < max_rows) {
      record_outcome outcome = read_record(r, max_rows, skip);
      if (outcome == RECORD_BAD) return READ_FAULT;
      if (outcome == RECORD_WAITS) return r->batch.rows ? READ_BATCH : READ_DONE;
      if (skip) return READ_BATCH;
      if (plain && r->batch.rows && r->line_end && !r->held_blanks) read_plain_records(r, marks_end, max_rows);
    }
    if (r->batch.rows) return READ_BATCH;
  }

  if (r->input.len - r->consumed > r->max_row_bytes + 1) return stop_reading(r, ROW_TOO_LARGE, 0);
  if (!r->input_ended) return READ_NEED_INPUT;
  add_remark(r, REMARK_BLANK_ROW, r->line - r->held_blanks, r->held_blanks);
  r->done = true;
  return READ_DONE;
}
