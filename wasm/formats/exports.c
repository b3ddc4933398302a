// All that JavaScript calls in formats.wasm, as src/core/formats-module.ts declares it. This module has the loops for
// workbooks, Parquet, Arrow and JSON documents, which most programs never need, so that the core can stay small.
//
// Each open file has an instance of its own, which is dropped whole. So the objects here are plain
// addresses, and only what a file makes again and again is ever freed.
#include "arrow.h"
#include "blocks.h"
#include "checksums.h"
#include "json_split.h"
#include "lz4.h"
#include "parquet.h"
#include "parquet_chunks.h"
#include "sheet.h"
#include "snappy.h"
#include "text_rows.h"
#include "xml.h"

#define EXPORT(name) __attribute__((export_name(#name))) export_##name

static buffer scratch, answer;
static workbook book;
static splitter split;
static xxh64 hash;

// Arguments that are bytes come through here.
u8 *EXPORT(scratch)(u32 len) { return buffer_room(&scratch, len); }

// Results that are bytes go through here.
buffer *EXPORT(answer)(void) { return &answer; }

u32 EXPORT(crc32)(u32 len) { return crc32(scratch.data, len); }
void EXPORT(xxh64_add)(u32 len) { xxh64_add(&hash, scratch.data, len); }
u32 EXPORT(xxh64_finish)(void) { return xxh64_finish(&hash); }

splitter *EXPORT(split_start)(void) {
  split = (splitter){.out = split.out};
  return &split;
}

split_status EXPORT(split_json)(u32 len) { return split_json(&split, scratch.data, len); }

xml_status EXPORT(xml_list_tags)(u32 len) {
  answer.len = 0;
  return xml_list_tags((cursor){scratch.data, scratch.data + len}, &answer);
}

// The styles are in scratch.
void EXPORT(workbook_set)(u32 style_count, bool from_1904, bool exported, bool uncalculated) {
  book.uncalculated = uncalculated;
  buffer_append(&book.styles, scratch.data, style_count);
  book.from_1904 = from_1904;
  book.exported = exported;
}

u32 EXPORT(workbook_bytes)(void) { return book.strings.len + book.string_ends.len; }

scanner *EXPORT(scanner_create)(u32 max_row_bytes, u32 first_line, u32 end_line, u32 first_column, u32 width) {
  return scanner_create(&book, max_row_bytes, first_line, end_line, first_column, width);
}

void EXPORT(scanner_destroy)(scanner *s) { scanner_destroy(s); }
u8 *EXPORT(scanner_add_input)(scanner *s, u32 len, bool last) { return scanner_add_input(s, len, last); }
sheet_status EXPORT(scan_strings)(scanner *s) { return scan_strings(s); }
void EXPORT(workbook_forget_merges)(void) { book.merges.len = 0, book.has_merges = false; }
sheet_status EXPORT(scan_merges)(scanner *s) { return scan_merges(s); }
u8 *EXPORT(scanner_load)(scanner *s) { return s->fills_merges = !book.exported, s->uses; }
u8 *EXPORT(scanner_cell_errors)(scanner *s) { return s->cell_errors; }
sheet_status EXPORT(scan_rows)(scanner *s) { return scan_rows(s); }
u32 EXPORT(scanner_line)(scanner *s) { return s->line; }
void *EXPORT(scanner_remarks)(scanner *s) { return &s->remarks; }
u32 EXPORT(scanner_held)(scanner *s, u32 column) { return s->held[column]; }

assembler *EXPORT(assembler_create)(u32 node_count, u32 width, u32 max_row_bytes, bool as_text) {
  return assembler_create(node_count, width, max_row_bytes, as_text);
}

// The name is in scratch.
void EXPORT(assembler_set_node)(assembler *a, u32 index, node_shape shape, u32 count, u32 array_oid, cell_form form,
                                u32 name_len) {
  node *n = a->nodes + index;
  *n = (node){.shape = shape, .count = count, .array_oid = array_oid, .form = form};
  buffer_append(&n->name, scratch.data, name_len);
}

bool EXPORT(assembler_set_value)(assembler *a, u32 index, kind k, storage stored, i32 scale, i32 size,
                                 convention file_convention) {
  value_type type = {.kind = k, .storage = stored, .convention = file_convention, .scale = scale};
  return node_set_value(a->nodes + index, type, size);
}

void *EXPORT(assembler_report)(assembler *a) { return &a->report; }

leaf *EXPORT(parquet_set_levels)(assembler *a, u32 index, u32 defined, u32 repetition, i32 size) {
  return parquet_set_levels(a->nodes + index, defined, repetition, size);
}

// Scratch holds `plain` bytes that go into the page as they are. If the page is longer, the rest follows them,
// compressed. `codec` is numbered as in src/formats/parquet/pages.ts. Returns 0 if the compressed part is damaged.
page *EXPORT(page_create)(u32 len, u32 plain, u32 scratch_len, u32 codec) {
  static bool (*const decompressors[])(const u8 *, u32, u8 *, u32) = {snappy_decompress, lz4_decompress_block,
                                                                      lz4_decompress_hadoop};
  page *p = page_create(len);
  memcpy(p->data, scratch.data, plain);
  bool whole =
      plain == len || decompressors[codec](scratch.data + plain, scratch_len - plain, p->data + plain, len - plain);
  return whole ? p : NULL;
}

bool EXPORT(leaf_set_dictionary)(leaf *l, page *p, u32 count) { return leaf_set_dictionary(l, p, count); }

i32 EXPORT(leaf_add_page)(leaf *l, page *p, u32 entries, encoding e, i32 repetition_bytes, i32 definition_bytes) {
  return leaf_add_page(l, p, entries, e, repetition_bytes, definition_bytes);
}

assembly_status EXPORT(parquet_rows)(assembler *a, u32 most) { return parquet_rows(a, most); }
bool EXPORT(parquet_end_group)(assembler *a) { return parquet_end_group(a); }

body *EXPORT(body_create)(void) { return allocate_zeroed(sizeof(body)); }
void EXPORT(body_clear)(body *b) { b->bytes.len = 0; }
u8 *EXPORT(body_extend)(body *b, u32 len) { return body_extend(b, len); }

// The frames are in scratch.
bool EXPORT(body_decompress_lz4)(body *b, u32 scratch_len, u32 len) {
  return lz4_decompress_frames(scratch.data, scratch_len, body_extend(b, len), len);
}

// The descriptors are in scratch.
bool EXPORT(body_open)(body *b, u32 array_count, u32 descriptors_len) {
  return body_open(b, array_count, (const u32 *)(void *)scratch.data, descriptors_len / 4);
}

arrow_dictionary *EXPORT(arrow_dictionaries)(u32 count) {
  return allocate_zeroed((count + 1) * sizeof(arrow_dictionary));
}

void EXPORT(arrow_dictionary_clear)(arrow_dictionary *all, u32 index) { arrow_dictionary_clear(all + index); }

bool EXPORT(arrow_dictionary_add)(arrow_dictionary *all, u32 index, body *b) {
  return arrow_dictionary_add(all + index, b);
}

void EXPORT(arrow_add_step)(assembler *a, u32 column_node, u32 index) { arrow_add_step(a->nodes + column_node, index); }

assembly_status EXPORT(arrow_rows)(assembler *a, body *b, const arrow_dictionary *all, u32 first) {
  return arrow_rows(a, b, all, first);
}

columnar *EXPORT(columnar_create)(u32 width) { return columnar_create(width); }

void EXPORT(columnar_set_column)(columnar *c, u32 index, conversion to, bool is_list, u32 precision, u32 scale) {
  columnar_set_column(c, index, to, is_list, precision, scale);
}

digit_counts *EXPORT(columnar_measure)(columnar *c, blocks *b, u32 index) {
  columnar_measure(c, b, index);
  return &c->columns[index].digits;
}

columns_status EXPORT(columnar_add)(columnar *c, blocks *b) { return columnar_add(c, b); }
arrow_column *EXPORT(columnar_column)(columnar *c, u32 index) { return c->columns + index; }
void EXPORT(columnar_clear)(columnar *c) { columnar_clear(c); }

row_group *EXPORT(row_group_create)(u32 width) { return row_group_create(width); }
void EXPORT(row_group_add)(row_group *g, columnar *c) { row_group_add(g, c); }
void EXPORT(row_group_finish)(row_group *g, columnar *c) { row_group_finish(g, c); }
column_chunk *EXPORT(row_group_chunk)(row_group *g, u32 index) { return g->chunks + index; }
void EXPORT(row_group_clear)(row_group *g) { row_group_clear(g); }

blocks *EXPORT(blocks_create)(u32 width) { return blocks_create(width); }

void EXPORT(blocks_set_column)(blocks *b, u32 index, kind k, u32 array_delimiter, u32 element_oid, bool printed) {
  blocks_set_column(b, index, k, (u8)array_delimiter, element_oid, printed);
}

u8 *EXPORT(blocks_add_input)(blocks *b, u32 len) { return blocks_add_input(b, len); }
i32 EXPORT(blocks_next)(blocks *b, u32 most) { return blocks_next(b, most); }

text_rows *EXPORT(text_rows_create)(blocks *b, text_target target) { return text_rows_create(b, target); }

// The label, the periods and the name are in scratch.
void EXPORT(text_rows_set_label)(text_rows *w, u32 index, u32 len) {
  buffer_append(w->labels + index, scratch.data, len);
}

void EXPORT(text_rows_set_zone)(text_rows *w, u32 len) { buffer_append(&w->zone, scratch.data, len); }
fault EXPORT(text_rows_heading)(text_rows *w, u32 index, u32 len) {
  return print_sheet_heading(w, index, scratch.data, len);
}

u32 EXPORT(text_rows_print)(text_rows *w, u32 from, u32 line, u32 enough) {
  return text_rows_print(w, from, line, enough);
}
