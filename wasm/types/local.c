#include "local.h"
#include "../simd/simd.h"
#include "digits.h"

static bool take_bytes(cursor *c, u32 bytes) {
  const u8 *p = c->at;
  for (; bytes; bytes >>= 8)
    if (p == c->end || *p++ != (u8)bytes) return false;
  bool moved = p > c->at;
  c->at = p;
  return moved;
}

#define NO_BREAK_SPACE 0xa0c2
#define NARROW_NO_BREAK_SPACE 0xaf80e2
#define RIGHT_SINGLE_QUOTE 0x9980e2
#define MINUS_SIGN 0x9288e2

static bool take_gap(cursor *c) {
  return take(c, ' ') || take_bytes(c, NO_BREAK_SPACE) || take_bytes(c, NARROW_NO_BREAK_SPACE);
}

static void skip_gaps(cursor *c) {
  while (take_gap(c)) {
  }
}

COLD static void trim(cursor *c) {
  while (take_gap(c) || take(c, '\t')) {
  }
  for (;;) {
    if (c->end > c->at && is_space(c->end[-1])) c->end--;
    else if (c->end - c->at > 1 && c->end[-2] == 0xc2 && c->end[-1] == 0xa0) c->end -= 2;
    else return;
  }
}

static bool spells_null(cursor c) {
  return at_end(&c) || is_word(c, "null") || is_word(c, "\\n") || is_word(c, "na") || is_word(c, "n/a") ||
         is_word(c, "#n/a");
}

// Takes a sign, and says whether it was a minus. Accountants write one as brackets, or at the end.
INLINE bool take_minus_sign(cursor *c, bool *accountants) {
  if (take_minus(c) || take_bytes(c, MINUS_SIGN)) return true;
  if (c->end - c->at < 2) return false;
  bool trailing = c->end[-1] == '-' && is_digit(c->end[-2]);
  if (!trailing && !(c->end[-1] == ')' && take(c, '('))) return false;
  c->end--;
  return *accountants = true;
}

INLINE u32 copy_digits(u8 **to, cursor *c) {
  const u8 *start = c->at;
  while (is_digit(peek(c))) *(*to)++ = *c->at++;
  return (u32)(c->at - start);
}

// Returns the end of the plain number, or NULL if the text is not a number in this style.
static u8 *rewrite_number(const local_style *style, cursor c, u8 *to) {
  u8 mark = style->decimal_mark == ',' ? ',' : '.', group_mark = mark ^ ',' ^ '.';
  bool accountants = false, negative = take_minus_sign(&c, &accountants);
  bool has_currency = take_bytes(&c, style->currency);
  if (has_currency) {
    skip_gaps(&c);
    if (!negative) negative = take_minus_sign(&c, &accountants);
  }
  if (negative) *to++ = '-';

  // Groups have three digits, or in India two, but for the last.
  bool leading_zero = peek(&c) == '0';
  u32 first = copy_digits(&to, &c), last = 3, commas = 0;
  for (cursor next = c; !at_end(&c) && *c.at != mark; c = next) {
    bool by_mark = take(&next, group_mark);
    if (!(by_mark || take_gap(&next) || take(&next, '\'') || take_bytes(&next, RIGHT_SINGLE_QUOTE)) ||
        !is_digit(peek(&next)))
      break;
    last = copy_digits(&to, &next);
    commas += by_mark;
    if (first - 1 > 2 || leading_zero || last > 3 || last < (by_mark && mark == '.' ? 2u : 3u)) return NULL;
  }
  u32 decimals = 0;
  if (take(&c, mark)) {
    *to++ = '.';
    decimals = copy_digits(&to, &c);
  } else if (commas == 1 && style->decimal_mark == MARK_GUESSED) {
    return NULL;
  }
  if (last != 3 || first + decimals == 0) return NULL;
  if (at_end(&c) && !accountants) return to;

  cursor after = c;
  take_gap(&after);
  if (!has_currency && take_bytes(&after, style->currency)) {
    has_currency = true;
    c = after;
  } else if (take(&c, 'e') || take(&c, 'E')) {
    *to++ = 'e';
    if (take_minus(&c)) *to++ = '-';
    if (!copy_digits(&to, &c)) return NULL;
  }
  // A bare (1) is as likely a footnote, and 5- a range.
  if (accountants && !has_currency && !decimals && !commas) return NULL;
  return at_end(&c) ? to : NULL;
}

// Accountants write zero as a dash beside the currency sign.
COLD static bool is_dash_for_zero(const local_style *style, cursor c) {
  bool has_currency = take_bytes(&c, style->currency);
  skip_gaps(&c);
  if (!take(&c, '-')) return false;
  skip_gaps(&c);
  return (has_currency || take_bytes(&c, style->currency)) && at_end(&c);
}

// Text that is no number in any style goes on as it is, for its type to judge: NaN, say.
COLD static fault judge_unread_number(cursor c) {
  bool marked = false;
  for (; !at_end(&c); c.at++) {
    if ((is_letter(*c.at) && (*c.at | 0x20) != 'e') || *c.at == '%') return OK;
    marked |= *c.at == '.' || *c.at == ',';
  }
  return marked ? OTHER_DECIMAL_MARK : OK;
}

typedef struct {
  u32 value;
  u32 digits; // 0 for the name of a month.
} date_part;

COLD static bool take_month_name(cursor *c, date_part *part) {
  static const char names[12][10] = {"january", "february", "march",     "april",   "may",      "june",
                                     "july",    "august",   "september", "october", "november", "december"};
  u32 len = 0;
  while (c->at + len < c->end && is_letter(c->at[len])) len++;
  for (u32 month = 0; month < 12 && len >= 3 && len <= 9; month++) {
    u32 same = 0;
    while (same < len && (c->at[same] | 0x20) == names[month][same]) same++;
    if (same < len) continue;
    c->at += len;
    *part = (date_part){month + 1, 0};
    return true;
  }
  return false;
}

INLINE bool take_date_part(cursor *c, date_part *part) {
  if (is_letter(peek(c))) return take_month_name(c, part);
  *part = (date_part){0};
  for (; is_digit(peek(c)); part->digits++) part->value = part->value * 10 + (*c->at++ - (u32)'0');
  return part->digits - 1 < 2 || part->digits == 4;
}

// A part may be followed by one of / - . , and by a space.
INLINE bool take_date_separator(cursor *c) {
  u8 separator = peek(c);
  if (separator == '/' || separator == '-' || separator == '.' || separator == ',') c->at++;
  else if (separator != ' ') return false;
  take(c, ' ');
  return true;
}

// Sets `*end` to the end of the rewritten text, or leaves it if the text is no local date.
static fault rewrite_date(const local_style *style, cursor c, u8 *to, u8 **end) {
  date_part a, b, z;
  if (!take_date_part(&c, &a) || !take_date_separator(&c) || !take_date_part(&c, &b) || !take_date_separator(&c) ||
      !take_date_part(&c, &z) || !z.digits || b.digits == 4 || !(a.digits | b.digits))
    return OK;
  // Croatian and Hungarian dates end in a dot.
  take(&c, '.');
  if (!at_end(&c) && *c.at != ' ' && *c.at != 'T' && *c.at != ',') return OK;

  date_order order = a.digits == 4        ? ORDER_YMD
                     : !a.digits          ? ORDER_MDY
                     : !b.digits          ? (style->order == ORDER_YMD && z.digits < 4 ? ORDER_YMD : ORDER_DMY)
                     : style->order       ? style->order
                     : a.value == b.value ? ORDER_DMY
                                          : ORDER_UNKNOWN;
  date_part year = order == ORDER_YMD ? a : z, month = order == ORDER_MDY ? a : b;
  date_part day = order == ORDER_DMY ? a : order == ORDER_MDY ? b : z;
  if (!order || day.digits == 4 || year.digits == 1 || (month.value > 12 && day.value <= 12 && a.digits != 4))
    return OTHER_DATE_ORDER;
  // As the server reads a year of two digits.
  if (year.digits == 2) year.value += year.value < 70 ? 2000 : 1900;

  to = print_two(print_two(to, year.value / 100), year.value % 100);
  to[0] = to[3] = '-';
  print_two(to + 1, month.value);
  to = print_two(to + 4, day.value);
  take(&c, ',');
  while (!at_end(&c)) *to++ = *c.at++;
  *end = to;
  return OK;
}

INLINE bool is_plain_number(const local_style *style, cursor c) {
  take(&c, '-');
  c.at += digit_prefix(c.at, (u32)(c.end - c.at));
  if (style->decimal_mark != ',' && style->decimal_mark != MARK_UNKNOWN && take(&c, '.'))
    c.at += digit_prefix(c.at, (u32)(c.end - c.at));
  return at_end(&c);
}

INLINE bool begins_with_iso_date(cursor c) {
  return c.end - c.at >= 10 && c.at[4] == '-' && c.at[7] == '-' && is_digit(c.at[1]) && is_digit(c.at[2]);
}

COLD static bool needs_style(cursor c) {
  for (; !at_end(&c); c.at++)
    if (*c.at == '.' || *c.at == ',' || *c.at == '$' || *c.at >= 0x80) return true;
  return false;
}

// A spreadsheet saves TRUE and FALSE in its own language.
COLD static void rewrite_truth(cursor c, span *cell, buffer *space) {
  static const char words[][11] = {"wahr", "vrai",   "verdadero", "verdadeiro", "vero",   "waar",
                                   "sant", "falsch", "faux",      "falso",      "onwaar", "falskt"};
  const u32 true_words = 7;
  for (u32 i = 0; i < sizeof words / sizeof *words; i++) {
    if (!is_word(c, words[i])) continue;
    u8 *to = buffer_room(space, 16);
    *to = i < true_words ? 't' : 'f';
    *cell = (span){to, 1};
    return;
  }
}

// Under a guessed mark, 5.000 could also be five thousand, and is left to be refused.
INLINE void drop_zero_fraction(const local_style *style, span *number) {
  i32 kept = number->len;
  while (kept > 0 && number->at[kept - 1] == '0') kept--;
  if (kept < 2 || number->at[kept - 1] != '.') return;
  if (number->len - kept != 3 || style->decimal_mark != MARK_GUESSED) number->len = kept - 1;
}

OUTLINE fault rewrite_local(const local_style *style, span *cell, buffer *space) {
  if (cell->len <= 0 || style->kind == LOCAL_EMPTY) {
    if (cell->len == 0 && style->kind != LOCAL_ORDER) *cell = NULL_SPAN;
    return OK;
  }
  cursor c = {cell->at, cell->at + cell->len};
  if (unlikely((u8)(*c.at - '!') > 0x5d || (u8)(c.end[-1] - '!') > 0x5d)) trim(&c);
  *cell = (span){c.at, (i32)(c.end - c.at)};
  u8 first = peek(&c);
  if (unlikely(!first || (first | 0x20) == 'n' || first == '\\' || first == '#') && style->kind != LOCAL_ORDER &&
      spells_null(c)) {
    *cell = NULL_SPAN;
    return OK;
  }

  if (style->kind == LOCAL_NULLS) {
    if (unlikely(first >= 'F' && first <= 'W' && cell->len > 3 && cell->len < 11)) rewrite_truth(c, cell, space);
    return OK;
  }
  if (style->kind == LOCAL_NUMBER ? is_plain_number(style, c) : begins_with_iso_date(c)) {
    if (style->whole) drop_zero_fraction(style, cell);
    return OK;
  }
  if (style->kind == LOCAL_NUMBER && style->decimal_mark == MARK_UNKNOWN && needs_style(c)) return OTHER_DECIMAL_MARK;
  u8 *to = buffer_room(space, (u32)cell->len + 16), *end = NULL;
  fault f = OK;
  if (style->kind != LOCAL_NUMBER) {
    f = rewrite_date(style, c, to, &end);
  } else if (!(end = rewrite_number(style, c, to))) {
    if (!is_dash_for_zero(style, c)) return judge_unread_number(c);
    *to = '0';
    end = to + 1;
  }
  if (end) *cell = (span){to, (i32)(end - to)};
  if (style->whole) drop_zero_fraction(style, cell);
  return f;
}
