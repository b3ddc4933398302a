// Numbers as people write them. With the decimal mark known, each has one plain form:
//
//   1.234,5   1 234,5   1'234.5   12,34,567.5   -$5.00   5,50 €   (1,234.50)   1.234,50-   5,- €
#include "../simd/simd.h"
#include "../types/digits.h"
#include "spelling.h"

// A letter after a number may as well be a unit or a factor, as in 5 kg and 1.5M, so currencies are listed. The first
// match wins, so a word comes before any prefix of it.
static const char currency_words[] = "r$|us$|a$|c$|ca$|au$|nz$|hk$|s$|mx$|nt$|cn¥|jp¥|kr.|kr|zł|kč|ft|fr.|tl|lei|лв.|"
                                     "руб.|руб|р.|грн.|грн|円|元|원|rp.|rp|rs.|rs|"
                                     "rm|د.إ|ر.س|د.ك|ر.ق|ج.م|";
static const char currency_codes[] = "EURUSDGBPCHFJPYCNYINRAUDCADNZDSEKNOKDKKISKPLNCZKHUFRONBGNRSDTRYRUBUAHBRLMXNARSCLP"
                                     "COPPENUYUKRWHKDTWDSGDMYRTHBIDRPHPVND"
                                     "PKRBDTLKRILSAEDSARQARKWDEGPMADZARNGNKESGHSKZTRMB";

// Unicode's currency symbols, in UTF-8: $, the four from ¢ to ¥, the block from U+20A0, and a few of other scripts.
static bool take_currency_symbol(cursor *c) {
  const u8 *p = c->at;
  if (peek(c) < 0x80) return take(c, '$');
  if (p[0] == 0xc2 && p[1] >= 0xa2 && p[1] <= 0xa5) c->at += 2;
  else if (p[0] == 0xe2 && ((p[1] == 0x82 && p[2] >= 0xa0) || (p[1] == 0x83 && p[2] < 0x90))) c->at += 3;
  else return take_listed(c, "֏|؋|৳|૱|௹|฿|៛|﷼|＄|￠|￡|￥|￦|");
  return true;
}

COLD bool take_currency(cursor *c, span *currency) {
  cursor next = *c;
  bool found = take_currency_symbol(&next);
  // South Africa's rand has a space after it. Without one, R1 is likelier a name.
  if (!found && take(&next, 'R') && !(found = peek(&next) == ' ' || peek(&next) == 0xc2)) next = *c;
  for (const char *code = currency_codes; !found && *code && c->end - c->at >= 3; code += 3)
    if ((found = !memcmp(c->at, code, 3))) next.at += 3;
  if (!(found || take_listed(&next, currency_words)) || is_letter(peek(&next))) return false;
  // In lower case, these are feet and metres.
  if (next.at - c->at == 2 && (!memcmp(c->at, "ft", 2) || !memcmp(c->at, "rm", 2))) return false;
  *currency = (span){c->at, (i32)(next.at - c->at)};
  *c = next;
  return true;
}

// Accountants write a minus as brackets, or at the end.
static void take_sign(cursor *c, number_text *n) {
  const u8 *start = c->at;
  n->plus |= peek(c) == '+';
  n->negative = take_any_minus(c);
  if (c->at > start || c->end - c->at < 2) return;
  bool trailing = c->end[-1] == '-' && is_digit(c->end[-2]);
  if (!trailing && !(c->end[-1] == ')' && take(c, '('))) return;
  c->end--;
  n->negative = n->accountants = true;
}

INLINE u32 copy_digits(u8 **to, cursor *c) {
  const u8 *start = c->at;
  while (is_digit(peek(c))) *(*to)++ = *c->at++;
  return (u32)(c->at - start);
}

// Groups have three digits, or in India two, but for the last.
INLINE bool take_groups(cursor *c, u8 mark, u8 **to, number_text *n) {
  u32 first = n->whole_digits, last = 3;
  for (cursor next = *c; !at_end(c) && *c->at != mark; *c = next) {
    bool by_mark = take(&next, mark ^ ',' ^ '.');
    if (!(by_mark || take_gap(&next) || take_listed(&next, "'|’|")) || !is_digit(peek(&next))) break;
    n->whole_digits += last = copy_digits(to, &next);
    n->mark_groups += by_mark;
    n->has_gaps |= !by_mark;
    n->spaced |= *c->at == ' ';
    if (first - 1 > 2 || n->leading_zero || last > 3 || last < (by_mark && mark == '.' ? 2u : 3u)) return false;
  }
  return last == 3;
}

NOINLINE bool read_number(cursor c, u8 mark, u8 *to, number_text *n) {
  *n = (number_text){0};
  if (unlikely(!is_digit(peek(&c)) || !is_digit(c.end[-1]))) {
    take_sign(&c, n);
    const u8 *after_sign = c.at;
    skip_gaps(&c);
    n->has_gaps = c.at > after_sign;
    if (!is_digit(peek(&c)) && take_currency(&c, &n->currency)) {
      skip_gaps(&c);
      if (!n->negative) take_sign(&c, n);
    }
    n->spaced = n->has_gaps;
  }
  if (n->negative) *to++ = '-';

  n->leading_zero = peek(&c) == '0';
  n->whole_digits = copy_digits(&to, &c);
  if (!take_groups(&c, mark, &to, n)) return false;
  if ((n->has_mark = take(&c, mark))) {
    *to++ = '.';
    n->decimals = copy_digits(&to, &c);
    // A price has a dash for no cents.
    if (unlikely(!n->decimals) && take_listed(&c, "--|-|–|—|")) to--;
  }
  if (n->whole_digits + n->decimals == 0) return false;

  if (unlikely(!at_end(&c))) {
    cursor after = c;
    take_gap(&after);
    if (!n->currency.len && take_currency(&after, &n->currency)) {
      c = after;
    } else if (take(&c, 'e') || take(&c, 'E')) {
      *to++ = 'e';
      bool down = take_minus(&c);
      if (down) *to++ = '-';
      if (!is_digit(peek(&c))) return false;
      for (; is_digit(peek(&c)); *to++ = *c.at++)
        if (n->exponent < 100000) n->exponent = n->exponent * 10 + (*c.at - '0');
      if (down) n->exponent = -n->exponent;
      n->has_exponent = true;
      n->shortened =
          n->whole_digits == 1 && n->exponent >= 11 && n->decimals <= 5 && c.at[-3] == '+' && c.at[-4] == 'E';
    }
  }
  n->end = to;
  // A bare (1) is as likely a footnote, and 5- a range.
  return at_end(&c) && !(n->accountants && !n->currency.len && !n->decimals && !n->mark_groups);
}

static bool is_own_currency(const spelling *style, span currency) {
  return (u32)currency.len == style->currency_len && !memcmp(currency.at, style->currency, style->currency_len);
}

// Accountants write zero as a dash beside the currency sign.
COLD static bool is_dash_for_zero(const spelling *style, cursor c) {
  span currency;
  bool before = take_currency(&c, &currency);
  skip_gaps(&c);
  if (!take(&c, '-')) return false;
  skip_gaps(&c);
  return (before || take_currency(&c, &currency)) && at_end(&c) && is_own_currency(style, currency);
}

// Text that is no number in any style, such as NaN, goes on as it is, for its type's parser to check.
COLD static fault check_unparsed_number(const spelling *style, cursor c) {
  bool marked = false, has_word = false, has_sign = false;
  for (; !at_end(&c); c.at++) {
    has_word |= (is_letter(*c.at) && (*c.at | 0x20) != 'e') || *c.at == '%';
    marked |= *c.at == '.' || *c.at == ',';
    has_sign |= *c.at == '$' || *c.at >= 0x80;
  }
  bool ambiguous = style->decimal_mark == MARK_UNKNOWN && (marked || has_sign);
  return ambiguous || (marked && !has_word) ? OTHER_DECIMAL_MARK : OK;
}

// 5.0 and 2.5e3 are integers, and 4.00638E+11 is one that has lost its last digits. Under a guessed
// mark 5.000 could also be five thousand. What is not surely an integer is left to its type.
COLD static fault make_whole(const spelling *style, u8 *start, number_text *n) {
  if (n->decimals == 3 && !n->has_exponent && style->decimal_mark == MARK_GUESSED) return OK;
  u8 *digits = start + n->negative;
  i32 count = (i32)(n->whole_digits + n->decimals), wanted = (i32)n->whole_digits + n->exponent;
  if (n->shortened || (wanted >= 12 && wanted > count && n->decimals == 5)) return BAD_SYNTAX;
  if (wanted < 1 || wanted > count + 10) return OK;
  for (i32 i = wanted; i < count; i++)
    if (digits[i + (i >= (i32)n->whole_digits)] != '0') return OK;
  memmove(digits + n->whole_digits, digits + n->whole_digits + 1, n->decimals);
  for (i32 i = count; i < wanted; i++) digits[i] = '0';
  n->end = digits + wanted;
  return OK;
}

// The digits before any point, and after it. False unless that is all there is.
INLINE bool is_plain(cursor c, u32 *whole, i32 *decimals) {
  take(&c, '-');
  c.at += *whole = digit_prefix(c.at, (u32)(c.end - c.at));
  *decimals = -1;
  if (take(&c, '.')) c.at += *decimals = (i32)digit_prefix(c.at, (u32)(c.end - c.at));
  return at_end(&c);
}

NOINLINE fault respell_number(const spelling *style, span *cell, buffer *space) {
  cursor c = {cell->at, cell->at + cell->len};
  u32 mark = style->decimal_mark, whole;
  i32 decimals;
  bool to_whole = style->flags & STYLE_WHOLE;
  if (is_plain(c, &whole, &decimals) && (decimals < 0 || (mark != ',' && mark != MARK_UNKNOWN && !to_whole))) return OK;

  u8 *to = buffer_room(space, (u32)cell->len + 16);
  number_text n;
  bool read = read_number(c, mark == ',' ? ',' : '.', to, &n);
  if (read && mark == MARK_UNKNOWN && (n.has_mark || n.mark_groups || n.currency.len)) return OTHER_DECIMAL_MARK;
  if (read && n.mark_groups == 1 && !n.has_mark && mark == MARK_GUESSED) read = false;
  if (read && n.currency.len && !is_own_currency(style, n.currency)) return OTHER_CURRENCY;
  if (!read) {
    if (!is_dash_for_zero(style, c)) return check_unparsed_number(style, c);
    *to = '0';
    n.end = to + 1;
  } else if (to_whole && (n.has_mark || n.has_exponent)) {
    fault f = make_whole(style, to, &n);
    if (f) return f;
  }
  *cell = (span){to, (i32)(n.end - to)};
  return OK;
}

// PAST_INT4_WITH_POINT and PAST_INT8_WITH_POINT, for an integer's digits.
INLINE u32 integer_width(const u8 *digits, u32 count, bool negative) {
  if (likely(count < 10)) return 0;
  u64 value = 0;
  take_digits(&(cursor){digits, digits + count}, &value);
  if (count > 19 || value > (u64)INT64_MAX + negative) return PAST_INT4_WITH_POINT | PAST_INT8_WITH_POINT;
  return value > (u64)INT32_MAX + negative ? PAST_INT4_WITH_POINT : 0;
}

#define FRACTION (PAST_INT4_WITH_POINT | PAST_INT8_WITH_POINT)
#define WITH_COMMA(width) ((width) << 2)

static u32 width_of(const u8 *plain, const number_text *n) {
  return n->has_mark || n->has_exponent ? FRACTION : integer_width(plain + n->negative, n->whole_digits, n->negative);
}

// Whether it may be an IPv4 address: four groups, of which the last three begin with 1 or 2.
static bool is_like_address(cursor c, const number_text *with_comma) {
  if (with_comma->mark_groups != 3 || with_comma->has_mark || with_comma->negative) return false;
  for (; !at_end(&c); c.at++)
    if (*c.at == '.' && c.at[1] != '1' && c.at[1] != '2') return false;
  return true;
}

NOINLINE static u32 unusual_number_traits(cursor c, buffer *space, trait_detail *detail) {
  u32 len = (u32)(c.end - c.at), traits = SORT_NUMBER;
  // Saves parsing a long text twice, once with each decimal mark.
  if (!is_digit(*c.at) && len > 64 && *c.at != '-' && *c.at != '+' && *c.at != '.') return 0;
  u8 *plain = buffer_room(space, len + 16);
  number_text point, comma;
  traits |= read_number(c, '.', plain, &point) ? width_of(plain, &point) : NOT_WITH_POINT;
  traits |= read_number(c, ',', plain, &comma) ? WITH_COMMA(width_of(plain, &comma)) : NOT_WITH_COMMA;
  if ((traits & NOT_WITH_POINT) && (traits & NOT_WITH_COMMA)) return 0;

  bool by_comma = traits & NOT_WITH_POINT;
  const number_text *n = by_comma ? &comma : &point;
  if (n->has_mark) traits |= by_comma ? HAS_COMMA : HAS_POINT;
  if (n->mark_groups) traits |= by_comma ? HAS_POINT : HAS_COMMA;
  if (n->has_mark && n->mark_groups) traits |= HAS_BOTH_MARKS;
  if (n->has_gaps || *c.at >= 0x80) traits |= HAS_GAPS;
  if (!by_comma || !is_like_address(c, n)) traits |= NOT_AN_ADDRESS;
  if (!by_comma || n->decimals != 2) traits |= NOT_AN_AMOUNT;
  if ((traits & (HAS_POINT | HAS_COMMA)) && !(traits & (NOT_WITH_POINT | NOT_WITH_COMMA))) traits |= THREE_DECIMALS;
  if (n->currency.len) {
    traits |= HAS_CURRENCY;
    *detail = (trait_detail){(u32)(n->currency.at - c.at), (u32)n->currency.len, 0};
  }
  if (len >= 1000 || abs(n->exponent) >= 1000) traits |= PAST_NUMERIC;
  // Excel leaves six digits of a long code, and a number would make up the rest as zeros.
  if (n->shortened) traits |= SHORTENED | (n->decimals == 5 ? KEEPS_SPELLING : 0);
  // 1. numbers a heading or a rank.
  if (c.end[-1] == '.' && n->has_mark && !n->decimals) traits |= KEEPS_SPELLING;

  // A leading zero makes a code, and a plus a phone number, unless it has an amount's decimals.
  // So may a typed space between digits, and 2E10 is as likely a part number.
  bool unmarked = !(traits & (HAS_POINT | HAS_COMMA));
  bool is_code =
      (n->leading_zero && (n->whole_digits > 1 || (n->negative && unmarked))) || (n->plus && n->decimals - 1 > 1) ||
      (unmarked &&
       (n->spaced || (n->has_exponent && !count_byte(c.at + 1, len - 1, '-') && !count_byte(c.at + 1, len - 1, '+'))));
  if (is_code || n->currency.len || n->accountants || (traits & PAST_NUMERIC)) traits |= KEEPS_SPELLING;
  return traits;
}

NOINLINE u32 number_traits(cursor c, buffer *space, trait_detail *detail) {
  bool negative = *c.at == '-';
  u32 whole;
  i32 decimals;
  // Most numbers are plain. Up to three digits before a point and exactly three after it may also be thousands.
  if (!is_plain(c, &whole, &decimals) || whole - 1 > 100 || decimals > 100 || !decimals ||
      (decimals == 3 && whole <= 3) || (c.at[negative] == '0' && (whole > 1 || (negative && decimals < 0))))
    return unusual_number_traits(c, space, detail);
  if (decimals >= 0)
    return SORT_NUMBER | NOT_AN_ADDRESS | NOT_AN_AMOUNT | HAS_POINT | NOT_WITH_COMMA | FRACTION |
           section_number_traits(c.end, decimals);
  u32 width = integer_width(c.at + negative, whole, negative);
  return SORT_NUMBER | width | WITH_COMMA(width) | (whole >= 12 ? LONG_INTEGER : 0);
}
