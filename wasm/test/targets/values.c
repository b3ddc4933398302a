// One value of any type: as text, as a person's file spells it, or as binary.
#include "../../columns/kernels.h"
#include "../../read/cells.h"
#include "../../types/float.h"
#include "../../types/vector.h"
#include "../../utf8.h"
#include "../libc_oracle.h"

// Runs a kernel twice. Neither the padding nor what the output already holds may matter.
static fault run(kernel *convert, const type *t, const buffer *value, buffer *out) {
  static const u8 before[] = "1,{\"";
  junk = 0;
  buffer in = buffer_of(value->data, value->len);
  *out = buffer_of("", 0);
  fault f = convert(t, in.data, in.len, out);
  buffer_free(&in);

  choose_junk((u8)(value->len + (value->len ? value->data[0] : 0)));
  in = buffer_of(value->data, value->len);
  buffer again = buffer_of(before, sizeof before);
  CHECK(convert(t, in.data, in.len, &again) == f && !memcmp(again.data, before, sizeof before));
  if (!f) CHECK(again.len == sizeof before + out->len && !memcmp(again.data + sizeof before, out->data, out->len));
  buffer_free(&in), buffer_free(&again);
  return f;
}

// A value that JavaScript packed must be written as its text would be, whatever the column.
static void check_packed_cells(const settings *s, kind packed, const buffer *value, const buffer *text) {
  const u32 marks = PACKED_MARK_BYTES;
  cell_source *source = allocate_zeroed(sizeof *source);
  i32 lengths[] = {PACKED_LENGTH - (i32)(marks + value->len), (i32)text->len};
  source->lengths = buffer_of(lengths, sizeof lengths);
  source->text = buffer_of(text->data, text->len);
  buffer_append(&source->text, (u8[]){0, (u8)packed}, marks);
  buffer_append(&source->text, value->data, value->len);
  cell_source_split(source, source->text.len, source->text.len, 2, 1, 1);

  plan *p = plan_create(1, server_from(s));
  p->columns[0].type = type_from(&s->columns[1], &p->server);
  if (s->force & 1) p->columns[0].type.kind = s->force & 2 ? KIND_HALFVEC : packed;
  if (is_vector(p->columns[0].type.kind)) p->columns[0].type.modifier = -1;
  writer *w = writer_create(dialect_from(s, s->writing % 3), p, false);
  cell_source_match_plan(source, p, true);
  u32 row = 0, text_row = 1;
  fault f = write_rows(w, &source->batch, &row);
  u32 half = w->out.len / 2;
  if (f) CHECK(row == 0 && write_rows(w, &source->batch, &text_row) != OK);
  else CHECK(row == 1 || (2 * half == w->out.len && !memcmp(w->out.data, w->out.data + half, half)));
  writer_destroy(w);
  plan_destroy(p);
  cell_source_destroy(source);
}

static void check_print_kernel(const type *t, const buffer *binary, fault expected, const buffer *text) {
  buffer in = buffer_of(binary->data, binary->len), out = {0};
  span cell = {in.data, (i32)in.len}, *list[] = {&cell};
  if (!print_column(t, (selection){list, 1}, &out).count)
    CHECK(!expected && same_cell(cell, (span){text->data, (i32)text->len}));
  buffer_free(&in), buffer_free(&out);
}

// What was printed must parse, and print the same again. `exact` is set if `binary` is our own.
static void check_printing(const settings *s, const type *t, const buffer *binary, bool exact) {
  buffer text, parsed = {0}, printed = {0};
  fault f = run(print_value, t, binary, &text);
  CHECK(!f || !exact);
  check_print_kernel(t, binary, f, &text);
  if (!f) {
    CHECK(utf8_is_valid(text.data, text.len));
    for (u32 i = 0; i < text.len && !t->array && prints_plainly(t->kind); i++)
      CHECK(is_digit(text.data[i]) || is_letter(text.data[i]) || strchr("+-.: ", text.data[i]));
    f = parse_value(t, text.data, text.len, &parsed);
    // A connected server's JSON is printed unchecked, and a parser may always leave a value to the server.
    bool unchecked = !exact && t->server->connected && (t->kind == KIND_JSON || t->kind == KIND_JSONB);
    CHECK(!f || f == UNSURE || unchecked);
  }
  if (!f) {
    CHECK(!exact || same_bytes(binary, &parsed));
    CHECK(print_value(t, parsed.data, parsed.len, &printed) == OK && same_bytes(&text, &printed));
    check_against_libc(t, &text, binary);
    if (!t->array && (t->kind == KIND_VECTOR || (t->kind >= KIND_INT2 && t->kind <= KIND_FLOAT8 && exact)))
      check_packed_cells(s, t->kind, binary, &text);
    // JavaScript gets the number that a float4's text spells.
    if (!t->array && t->kind == KIND_FLOAT4) check_number_of_text(&text, double_from_float4(load_be32(binary->data)));
  }
  buffer_free(&text), buffer_free(&parsed), buffer_free(&printed);
}

// Quoted, as the only element of an array, the text must get the same answer.
static void check_as_element(type t, const buffer *text, fault expected, const buffer *binary) {
  buffer literal = buffer_of("{", 1), parsed = {0};
  append_quoted(&literal, text);
  buffer_append_byte(&literal, '}');
  t.array = true;
  CHECK(parse_value(&t, literal.data, literal.len, &parsed) == expected);
  if (!expected) CHECK(parsed.len == 24 + binary->len && !memcmp(parsed.data + 24, binary->data, binary->len));
  buffer_free(&literal), buffer_free(&parsed);
}

static void check_parsing(const settings *s, const type *t, const buffer *text) {
  buffer binary;
  fault f = run(parse_value, t, text, &binary);
  if (!t->array) check_as_element(*t, text, f, &binary);
  if (!f) {
    check_against_libc(t, text, &binary);
    check_printing(s, t, &binary, !is_only_parsed(t->kind));
  }
  buffer_free(&binary);
}

// False for a NULL, and for a value that the style refuses.
static bool rewrite(const spelling *style, const buffer *text, buffer *out) {
  buffer in = buffer_of(text->data, text->len), space = {0};
  span cell = {in.data, (i32)in.len};
  u32 notes = 0;
  trait_detail detail;
  u32 sorts = traits_of(cell, style->kind == SPELLS_DATE ? SORT_DATE : 0, &space, &detail) & (VALUE_SORTS | SORT_NULL);
  CHECK(sorts && !(sorts & (sorts - 1)));
  bool is_value = respell(style, &cell, &space, &notes) == OK && cell.len >= 0;
  *out = buffer_of(cell.at, is_value ? (u32)cell.len : 0);
  buffer_free(&in), buffer_free(&space);
  return is_value;
}

static void check_spelling(const settings *s, const type *t, const buffer *text) {
  spelling style = spelling_from(s->columns);
  buffer plain, again;
  junk = 0;
  bool is_value = rewrite(&style, text, &plain);
  choose_junk(s->cuts);
  CHECK(rewrite(&style, text, &again) == is_value && same_bytes(&plain, &again));
  CHECK(utf8_is_valid(plain.data, plain.len));
  if (is_value) check_parsing(s, t, &plain);
  buffer_free(&plain), buffer_free(&again);
}

// Whatever a vector kernel takes, the slow path must read as the same bytes, and with no note.
static void check_kernel(const settings *s, const type *t, const buffer *text) {
  spelling style = spelling_from(s->columns);
  choose_junk(s->cuts);
  buffer in = buffer_of(text->data, text->len), fast = {0}, exact = {0}, space = {0};
  span cell = {in.data, (i32)in.len}, plain = cell, *list[] = {&cell};
  u32 notes = 0;
  if (!parse_column(t, &style, (selection){list, 1}, &fast).count) {
    CHECK(!style.kind || (respell(&style, &plain, &space, &notes) == OK && plain.len >= 0 && !notes));
    CHECK(parse_value(t, plain.at, (u32)plain.len, &exact) == OK &&
          same_cell(cell, (span){exact.data, (i32)exact.len}));
  }

  trait_detail detail;
  cell = (span){in.data, (i32)in.len};
  if (!keep_printed_forms(t, (selection){list, 1}).count) {
    exact.len = space.len = 0;
    CHECK(!parse_value(t, in.data, in.len, &exact) && !print_value(t, exact.data, exact.len, &space));
    CHECK(same_bytes(&in, &space));
  }
  u32 traits = traits_of(cell, 0, &space, &detail);
  for (u32 sort = SORT_NUMBER; sort < SORT_OTHER; sort <<= 1)
    for (u32 lacking = 7; lacking < 26; lacking++) {
      u32 known = sort | (0x1ffff00 & ~(1u << lacking));
      CHECK(!skip_known_cells(&cell, 1, 1, known) || !(traits & ~known));
    }
  buffer_free(&in), buffer_free(&fast), buffer_free(&exact), buffer_free(&space);
}

void fuzz(const settings *s, const buffer *input) {
  server known = server_from(s);
  type t = type_from(s->columns, &known);
  if (s->reading & READ_BINARY_VALUE) {
    check_printing(s, &t, input, false);
  } else {
    // A reader lets only valid text through.
    buffer text = buffer_of(input->data, utf8_valid_prefix(input->data, input->len));
    check_kernel(s, &t, &text);
    if (spelling_from(s->columns).kind) check_spelling(s, &t, &text);
    else check_parsing(s, &t, &text);
    buffer_free(&text);
  }
  buffer_free(&known.zone);
}
