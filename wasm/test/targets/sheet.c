// A workbook's XML: the input is shared strings, a zero byte and a sheet. However it is cut, and whatever
// lies past it, the rows are the same, and each cell is valid text within its batch.
#include "../../formats/sheet.h"
#include "../../formats/xml.h"
#include "../../utf8.h"
#include "../harness.h"

static void note_rows(const rows *r, buffer *seen) {
  const placed_cell *cell = (const placed_cell *)(void *)r->cells.data;
  const record *records = (const record *)(void *)r->records.data;
  for (u32 row = 0; row < r->count; row++) {
    CHECK(records[row].start <= records[row].end && records[row].end <= r->text.len);
    buffer_append(seen, &records[row].line, 8);
    if (r->text.len) buffer_append(seen, r->text.data + records[row].start, records[row].end - records[row].start);
    for (u32 i = 0; i < r->width; i++, cell++) {
      if (cell->len <= 0) continue;
      bool aside = cell->at < r->aside.len;
      const buffer *home = aside ? &r->aside : &r->text;
      u32 at = aside ? cell->at : cell->at - r->aside.len;
      CHECK(at + (u32)cell->len <= home->len && utf8_is_valid(home->data + at, (u32)cell->len));
      buffer_append(seen, home->data + at, (u32)cell->len);
    }
  }
}

static void scan_all(scanner *s, sheet_status scan(scanner *), cursor c, u32 cuts, buffer *seen) {
  sheet_status status;
  while ((status = scan(s)) != SHEET_DONE && status < SHEET_MALFORMED) {
    note_rows(&s->rows, seen);
    if (status != SHEET_NEEDS_INPUT) continue;
    CHECK(!s->input_ended);
    u32 len = next_cut(&cuts, (u32)(c.end - c.at));
    memcpy(scanner_add_input(s, len, !len), c.at, len);
    c.at += len;
  }
  buffer_append_byte(seen, (u8)status);
  buffer_append(seen, &s->remarks, sizeof s->remarks);
  scanner_destroy(s);
}

static buffer read_book(const settings *s, const buffer *input, u32 cuts) {
  static const u8 styles[] = {SHOWN_NUMBER, SHOWN_DATE, SHOWN_TIMESTAMP, SHOWN_TIME, SHOWN_DURATION, SHOWN_CODE};
  workbook book = {.styles = buffer_of(styles, sizeof styles), .from_1904 = s->server & 1};
  const u8 *end = input->data + input->len, *zero = memchr(input->data, 0, input->len);
  book.exported = s->server & 2;
  book.uncalculated = s->server & 4;
  u32 limit = s->row_limit ? s->row_limit : 1 << 20;
  buffer seen = {0};
  if (zero) scan_all(scanner_create(&book, limit, 0, 0, 0, 0), scan_strings, (cursor){input->data, zero}, cuts, &seen);
  scanner *sheet = scanner_create(&book, limit, s->null % 3, UINT32_MAX, s->width ? s->force % 3 : 0, s->width % 8);
  cursor xml = {zero ? zero + 1 : input->data, end};
  sheet->fills_merges = !book.exported;
  scan_all(scanner_create(&book, limit, 0, 0, 0, 0), scan_merges, xml, cuts, &seen);
  book.has_merges = true;
  scan_all(sheet, scan_rows, xml, cuts, &seen);
  buffer_free(&book.strings);
  buffer_free(&book.string_ends);
  buffer_free(&book.styles);
  buffer_free(&book.merges);
  return seen;
}

void fuzz(const settings *s, const buffer *input) {
  buffer whole = read_book(s, input, 0), tags = {0};
  choose_junk(s->cuts);
  buffer cut = read_book(s, input, s->cuts);
  CHECK(same_bytes(&whole, &cut));
  xml_list_tags((cursor){input->data, input->data + input->len}, &tags);
  buffer_free(&whole);
  buffer_free(&cut);
  buffer_free(&tags);
}
