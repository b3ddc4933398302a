#include "escape.h"

INLINE u8 *escape_text(u8 *to, const u8 *from, u32 len, u8 delimiter) {
  for (const u8 *end = from + len;; to += 2) {
    u32 run = copy_until_control(to, from, (u32)(end - from), '\\', delimiter);
    to += run;
    if ((from += run) == end) return to;
    u8 byte = *from++, control = (u8)(byte - '\b');
    to[0] = '\\';
    to[1] = control < 6 ? (u8) "btnvfr"[control] : byte;
  }
}

INLINE u8 *escape_quotes(u8 *to, const u8 *from, u32 len, u8 quote, u8 escape) {
  for (const u8 *end = from + len;;) {
    u32 run = copy_until(to, from, (u32)(end - from), (stop_bytes){quote, escape, quote, escape});
    to += run;
    if ((from += run) == end) return to;
    *to++ = escape;
    *to++ = *from++;
  }
}

// Whether a spreadsheet that opened this cell would run it.
NOINLINE static bool is_formula(const u8 *p, u32 len) {
  const u8 *end = p + len;
  // '=1 gets an apostrophe too, or an import could not tell it from an escaped =1.
  while (p < end && *p == '\'') p++;
  if (p < end && (*p == '\t' || *p == '\r')) return true;
  while (p < end && is_space(*p)) p++;
  if (p == end || (*p != '+' && *p != '-')) return p < end && (*p == '=' || *p == '@');
  // A signed number is only a number.
  while (++p < end)
    if (!is_digit(*p) && *p != '.' && *p != ',') return true;
  return false;
}

// Puts an apostrophe before the cell, which is then escaped as any other cell is.
COLD static void put_behind_apostrophe(span *cell, buffer *space) {
  space->len = 0;
  buffer_append_byte(space, '\'');
  buffer_append(space, cell->at, (u32)cell->len);
  *cell = (span){space->data, cell->len + 1};
}

INLINE u8 *escape_cell(const dialect *d, bool csv, escaping rules, span *cell, bool must_copy, u8 *to) {
  const u8 *from = cell->at;
  u32 len = (u32)cell->len;
  u8 *end;
  if (!csv) {
    if (!must_copy && likely(find_control(from, len, '\\', d->delimiter) == len)) return to;
    end = escape_text(to, from, len, d->delimiter);
  } else {
    u32 clean = find_control(from, len, d->delimiter, d->quote);
    if (clean < len) clean += find_stop(from + clean, len - clean, (stop_bytes){d->delimiter, d->quote, '\n', '\r'});
    bool quoted = clean < len || rules.force_quote || is_null_marker(d, from, len) ||
                  (rules.alone && len == 2 && from[0] == '\\' && from[1] == '.');
    if (likely(!quoted && !must_copy)) return to;
    *to = d->quote;
    if (quoted) end = escape_quotes(to + 1, from, len, d->quote, d->escape), *end++ = d->quote;
    else end = to + len, copy_value(to, from, (i32)len);
  }
  *cell = (span){to, (i32)(end - to)};
  return end;
}

NOINLINE static u8 *escape_with_formulas(const dialect *d, escaping rules, span *cell, const span *end, u8 *to) {
  static buffer space;
  for (; cell < end; cell++) {
    bool runs = cell->len > 0 && is_formula(cell->at, (u32)cell->len);
    if (runs) put_behind_apostrophe(cell, &space);
    if (cell->len >= 0) to = escape_cell(d, d->format == FORMAT_CSV, rules, cell, runs, to);
  }
  return to;
}

NOINLINE void escape_column(const dialect *given, escaping rules, span *cell, u32 count, buffer *out) {
  const dialect d = *given;
  const span *end = cell + count;
  u8 *to = out->data + out->len;
  if (unlikely(rules.escape_formula)) {
    to = escape_with_formulas(given, rules, cell, end, to);
  } else if (d.format == FORMAT_CSV) {
    for (; cell < end; cell++)
      if (cell->len >= 0) to = escape_cell(&d, true, rules, cell, false, to);
  } else {
    for (; cell < end; cell++)
      if (cell->len >= 0) to = escape_cell(&d, false, rules, cell, false, to);
  }
  buffer_end_at(out, to);
}
