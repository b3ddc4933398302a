// The rules that values of every type share: spaces, the words for NULL and for booleans, and the choice between the
// grammars of numbers and datetimes.
#include "spelling.h"
#include "../read/json_array.h"
#include "../simd/simd.h"

INLINE u8 lower(u8 c) { return is_letter(c) ? c | 0x20 : c; }

static const char *match_entry(cursor *c, const char *entry) {
  const u8 *p = c->at;
  for (; *entry != '|' && p < c->end && lower(*p) == (u8)*entry; entry++) p++;
  if (*entry == '|') return c->at = p, NULL;
  while (*entry++ != '|') {
  }
  return entry;
}

NOINLINE bool take_listed(cursor *c, const char *list) {
  while (*list)
    if (!(list = match_entry(c, list))) return true;
  return false;
}

NOINLINE bool is_listed(cursor c, const char *list) { return take_listed(&c, list) && at_end(&c); }

// A space, a no-break space, a narrow one, or a thin one.
NOINLINE bool take_gap(cursor *c) {
  return take(c, ' ') || (peek(c) >= 0x80 && take_listed(c, "\u00a0|\u202f|\u2009|"));
}

NOINLINE void skip_gaps(cursor *c) {
  while (take_gap(c)) {
  }
}

NOINLINE bool take_any_minus(cursor *c) { return take_minus(c) || (peek(c) == 0xe2 && take_listed(c, "−|")); }

COLD static void trim(cursor *c) {
  while (take_gap(c) || take(c, '\t')) {
  }
  for (;;) {
    if (c->end > c->at && is_space(c->end[-1])) c->end--;
    else if (c->end - c->at > 1 && c->end[-2] == 0xc2 && c->end[-1] == 0xa0) c->end -= 2;
    else return;
  }
}

INLINE cursor without_spaces(span cell) {
  cursor c = {cell.at, cell.at + cell.len};
  if (cell.len && unlikely((u8)(*c.at - '!') > 0x5d || (u8)(c.end[-1] - '!') > 0x5d)) trim(&c);
  return c;
}

INLINE bool spells_null(cursor c) {
  u8 first = peek(&c);
  return unlikely(!first || (first | 0x20) == 'n' || first == '\\' || first == '#') &&
         (!first || is_listed(c, "null|\\n|na|n/a|#n/a|"));
}

// A spreadsheet saves TRUE and FALSE in its own language. The first match wins, so a word comes before any prefix of
// it.
COLD static void respell_boolean(cursor c, span *cell, buffer *space) {
  bool yes = is_listed(c, "wahr|vrai|verdadero|verdadeiro|vero|waar|sant|sann|sand|tosi|prawda|pravda|igaz|doğru|doĞru|"
                          "adevărat|adevĂrat|ИСТИНА|истина|ІСТИНА|ΑΛΗΘΕΣ|ja|oui|sim|sí|sÍ|sì|si|tak|Да|да|ДА|");
  if (!yes &&
      !is_listed(c, "falsch|faux|falso|onwaar|falskt|falsk|usann|epätosi|epÄtosi|fałsz|faŁsz|nepravda|hamis|"
                    "yanliş|yanliŞ|yanlış|ЛОЖЬ|ложь|ХИБНІСТЬ|ΨΕΥΔΕΣ|nein|nee|nej|nei|non|não|nÃo|nie|Нет|нет|НЕТ|"))
    return;
  u8 *to = buffer_room(space, 16);
  *to = yes ? 't' : 'f';
  *cell = (span){to, 1};
}

// .NET writes a day and two hours as 1.02:00:00, where the server would read 1.02 of something. Its sign covers both
// parts.
COLD static void respell_duration(cursor c, span *cell, buffer *space) {
  bool negative = take(&c, '-');
  u32 days = digit_prefix(c.at, (u32)(c.end - c.at));
  const u8 *clock = c.at + days + 1;
  if (!days || c.end - clock < 8 || clock[-1] != '.' || clock[2] != ':' || clock[5] != ':') return;
  space->len = 0;
  buffer_append(space, cell->at, negative + days);
  buffer_append_text(space, negative ? " days -" : " days ");
  buffer_append(space, clock, (u32)(c.end - clock));
  *cell = (span){space->data, (i32)space->len};
}

// The server would take the characters of 0x48 for the bytes themselves.
COLD static void respell_bytes(span *cell, buffer *space) {
  for (i32 i = 2; i < cell->len; i++)
    if (hex_value(cell->at[i]) < 0) return;
  space->len = 0;
  buffer_append(space, cell->at, (u32)cell->len);
  space->data[0] = '\\';
  space->data[1] = 'x';
  cell->at = space->data;
}

COLD static void respell_list(const spelling *style, span *cell, buffer *space) {
  cursor list = {cell->at, cell->at + cell->len}, c = list;
  // Text that is not JSON may be the server's own [0:1]={a,b}.
  if (take_json_value(&c, 0) || !at_end(&c)) return;
  space->len = 0;
  buffer_room(space, ARRAY_GROWTH * (u64)cell->len);
  if (!json_to_array(list, style->flags >> STYLE_JSON_HANDLING_SHIFT, space))
    *cell = (span){space->data, (i32)space->len};
}

INLINE bool separates_elements(u8 c) {
  return c == ',' || c == '"' || c == '\\' || c == '(' || c == ')' || (c | 0x20) == '{' || (c | 0x20) == '}';
}

// Resolves the zone of each datetime in the text of an array, a range or an array of ranges. All else stays as it is.
static fault respell_elements(const spelling *style, span *cell, buffer *space, u32 *notes) {
  static buffer element, whole;
  spelling one = *style;
  one.kind = style->times.of_clocks ? SPELLS_TIME : SPELLS_DATE;
  one.times.only_zones = true;
  const u8 *p = cell->at, *end = p + cell->len, *copied = p;
  whole.len = 0;
  for (bool quoted = false; p < end;) {
    if (separates_elements(*p) || is_space(*p)) {
      quoted = *p == '"' || (quoted && is_space(*p));
      p++;
      continue;
    }
    const u8 *start = p;
    while (p < end && (quoted ? *p != '"' && *p != '\\' : !separates_elements(*p))) p++;
    cursor c = without_spaces((span){start, (i32)(p - start)});
    span datetime = {c.at, (i32)(c.end - c.at)};
    element.len = 0;
    fault f = datetime.len ? respell_datetime(&one, &datetime, &element, notes) : OK;
    if (f) return f;
    if (datetime.at == c.at || datetime.len < 0) continue;
    buffer_append(&whole, copied, (u32)(start - copied));
    buffer_append(&whole, datetime.at, (u32)datetime.len);
    copied = p;
  }
  if (!whole.len) return OK;
  buffer_append(&whole, copied, (u32)(end - copied));
  space->len = 0;
  buffer_append(space, whole.data, whole.len);
  *cell = (span){space->data, (i32)space->len};
  buffer_free(&whole);
  return OK;
}

// People write ="00123" so that Excel keeps the zeros. With a quote inside, it is a real formula.
COLD static void unwrap_formula(span *cell) {
  if (cell->len < 3 || cell->at[1] != '"') return;
  u32 inner = (u32)cell->len - 3;
  if (cell->at[inner + 2] == '"' && !count_byte(cell->at + 2, inner, '"')) *cell = (span){cell->at + 2, (i32)inner};
}

NOINLINE fault respell(const spelling *style, span *cell, buffer *space, u32 *notes) {
  if (cell->len < 0) return OK;
  bool has_own_null = style->flags & STYLE_HAS_OWN_NULL;
  if (unlikely(*cell->at == '=') && !has_own_null) unwrap_formula(cell);
  if (style->kind == SPELLS_TEXT) return OK;
  if (style->kind < SPELLS_WORD) {
    if (cell->len == 0) *cell = has_own_null ? *cell : NULL_SPAN;
    else if (style->kind == SPELLS_LIST && unlikely(*cell->at == '[')) respell_list(style, cell, space);
    else if (style->kind == SPELLS_BYTES && cell->len > 1 && *cell->at == '0' && cell->at[1] == 'x')
      respell_bytes(cell, space);
    return style->times.kept && cell->len > 0 ? respell_elements(style, cell, space, notes) : OK;
  }

  cursor c = without_spaces(*cell);
  *cell = (span){c.at, (i32)(c.end - c.at)};
  if (spells_null(c)) {
    if (!has_own_null) *cell = NULL_SPAN;
    return OK;
  }
  space->len = 0;
  if (style->kind == SPELLS_NUMBER) return respell_number(style, cell, space);
  if (style->kind == SPELLS_DATE || style->kind == SPELLS_TIME) return respell_datetime(style, cell, space, notes);
  if (style->kind == SPELLS_DURATION) respell_duration(c, cell, space);
  else if (style->kind == SPELLS_BOOLEAN && cell->len > 1 && !is_word(c, "true") && !is_word(c, "false"))
    respell_boolean(c, cell, space);
  return OK;
}

u32 traits_of(span cell, u32 expected, buffer *space, trait_detail *detail) {
  if (cell.len < 0) return 0;
  u32 wrapped = 0;
  if (unlikely(*cell.at == '=')) {
    unwrap_formula(&cell);
    wrapped = KEEPS_SPELLING;
  }
  cursor c = without_spaces(cell);
  if (spells_null(c)) return SORT_NULL;
  u8 bytes[16];
  if (c.end - c.at == 36 && uuid_parse36(bytes, c.at)) return SORT_UUID | wrapped;
  // No number has a hyphen after four digits, and so most dates are spared that grammar.
  bool is_dated = expected == SORT_DATE || (c.end - c.at >= 8 && c.at[4] == '-' && is_digit(c.at[3]));
  u32 traits = is_dated ? 0 : number_traits(c, space, detail);
  if (!traits) traits = datetime_traits(c, detail);
  if (!traits) traits = is_word(c, "true") || is_word(c, "false") ? SORT_BOOLEAN : SORT_OTHER;
  return traits | wrapped;
}
