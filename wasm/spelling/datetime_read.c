// Takes apart the dates and times that programs and people write. It reads one token after another, so
// the date, the clock and the zone may come in any order:
//
//   Fri Mar 15 2024 14:05:09 GMT+0100 (CET)     15-MAR-24 02.05.09.000 PM     2024年3月15日 午後2:05
//   Fri Mar 15 14:05:09 +0000 2024              15th March 2024 at 2:05 p.m.   20240315T140509Z
#include "../simd/simd.h"
#include "host.h"
#include "datetime.h"

INLINE u32 take_number(cursor *c, u32 *digits) {
  u32 value = 0;
  for (*digits = 0; is_digit(peek(c)); ++*digits) value = value * 10 + (*c->at++ - (u32)'0');
  return value;
}

INLINE bool is_before_digit(const cursor *c, u8 mark) {
  return c->end - c->at > 1 && *c->at == mark && is_digit(c->at[1]);
}

// Takes a listed word that no letter follows.
static bool take_whole_word(cursor *c, const char *list) {
  cursor next = *c;
  if (!take_listed(&next, list) || (is_letter(peek(&next)) && is_letter(next.at[-1]))) return false;
  *c = next;
  return true;
}

// The index, from 1, of the name that starts with the next word, which needs at least three letters. Or else 0.
static u32 take_name(cursor *c, const char names[][10], u32 count) {
  u32 len = 0;
  while (c->at + len < c->end && is_letter(c->at[len])) len++;
  for (u32 i = 0; i < count && len >= 3 && len <= 9; i++) {
    u32 same = 0;
    while (same < len && (c->at[same] | 0x20) == names[i][same]) same++;
    if (same < len) continue;
    c->at += len;
    return i + 1;
  }
  return 0;
}

static const char months[][10] = {"january", "february", "march",     "april",   "may",      "june",
                                  "july",    "august",   "september", "october", "november", "december"};
static const char weekdays[][10] = {"monday", "tuesday",  "wednesday", "thursday",
                                    "friday", "saturday", "sunday",    "weds"};

// A month in another language, between a day and a year: 1. März 2025, or 1 de marzo de 2025. Or else 0.
static u32 take_foreign_month(cursor *c, const datetime_text *m) {
  if (m->part_count != 1 || !m->parts[0].digits || m->parts[0].digits > 4) return 0;
  cursor next = *c;
  while (!at_end(&next) && (is_letter(*next.at) || (*next.at >= 0x80 && *next.at != 0xc2 && *next.at != 0xe2)))
    next.at++;
  const u8 *end = next.at;
  take(&next, '.');
  if (!take_gap(&next)) take_listed(&next, "-|/|");
  take_listed(&next, "de |");
  if (end - c->at < 3 || end - c->at > 24 || !is_digit(peek(&next))) return 0;
  // Listing the names takes some 50 ms, which a uuid or a random code must not cost.
  const u8 *past_hex = c->at;
  while (past_hex < end && (u8)((*past_hex | 0x20) - 'a') < 6) past_hex++;
  if (past_hex == end || next.at == end) return 0;
  u32 month = month_of_name(c->at, (u32)(end - c->at));
  if (month) c->at = end + (*end == '.' && (end[1] == '-' || end[1] == '/'));
  return month;
}

// 1 for the morning, 2 for the afternoon, or else 0.
static u32 take_half_day(cursor *c) {
  cursor next = *c;
  u8 letter = peek(&next) | 0x20;
  if (letter != 'a' && letter != 'p')
    return peek(c) < 0x80 ? 0 : take_listed(c, "上午|午前|오전|") ? 1 : take_listed(c, "下午|午後|오후|") ? 2 : 0;
  next.at++;
  if (take(&next, '.')) take_gap(&next);
  if (!take_whole_word(&next, "m.|m|")) return 0;
  *c = next;
  return letter == 'a' ? 1 : 2;
}

static bool take_clock(cursor *c, datetime_text *m) {
  u32 digits;
  m->hour = take_number(c, &m->hour_digits);
  u8 mark = peek(c);
  bool has_seconds = m->hour_digits == 6;
  if (m->hour_digits == 4 || has_seconds) {
    if (has_seconds) m->second = m->hour % 100, m->hour /= 100;
    m->minute = m->hour % 100, m->hour /= 100;
    m->irregular |= !m->run_digits;
  } else if (m->hour_digits > 2) {
    return false;
  } else if ((mark == ':' || mark == '.' || mark == 'h') && is_before_digit(c, mark)) {
    c->at++;
    m->minute = take_number(c, &digits);
    if (digits > 2 || (digits < 2 && mark != ':')) return false;
    m->irregular |= digits < 2;
    if ((has_seconds = is_before_digit(c, mark))) {
      c->at++;
      m->second = take_number(c, &digits);
      if (digits > 2) return false;
      m->irregular |= digits < 2;
    }
  } else {
    // An hour stands alone only before AM or PM.
    cursor next = *c;
    take_gap(&next);
    if (!take_half_day(&next)) return false;
  }
  m->has_clock = true;
  // SQL Server puts a colon before its milliseconds, and pads them to three digits.
  bool by_colon = is_before_digit(c, ':');
  if (!has_seconds || !(by_colon || is_before_digit(c, '.') || is_before_digit(c, ','))) return true;
  c->at++;
  m->fraction = (span){c->at, (i32)digit_prefix(c->at, (u32)(c->end - c->at))};
  c->at += m->fraction.len;
  return !by_colon || m->fraction.len >= 3;
}

// A sign, and then H, HH, HHMM, HH:MM or HH:MM:SS. The sign is ISO's even after GMT, where the server takes POSIX's.
static bool take_offset(cursor *c, datetime_text *m) {
  const u8 *start = c->at;
  bool west = take_any_minus(c);
  if (c->at == start) return false;
  u32 digits, hours = take_number(c, &digits), minutes = 0, seconds = 0, more = 2;
  if (digits == 3 || digits == 4) {
    minutes = hours % 100, hours /= 100;
  } else if (is_before_digit(c, ':') || is_before_digit(c, '.')) {
    c->at++;
    minutes = take_number(c, &more);
    if (more == 2 && is_before_digit(c, ':')) c->at++, seconds = take_number(c, &more);
  }
  m->has_offset = true;
  m->offset = (i32)(hours * 3600 + minutes * 60 + seconds) * (west ? -1 : 1);
  m->irregular |= hours > 14;
  return digits - 1 < 4 && more == 2 && minutes < 60 && seconds < 60;
}

// An abbreviation, or a name such as America/Port-au-Prince, Etc/GMT+2 or EST5EDT, which only the server knows.
// Any other word with a number, such as CET+1, it would read as a rule of POSIX, with the sign turned round.
static bool take_zone_name(cursor *c, datetime_text *m) {
  const u8 *start = c->at;
  while (is_letter(peek(c))) c->at++;
  if (peek(c) == '/') {
    for (u8 byte; (byte = peek(c)) && byte > ' ' && byte < 0x80 && byte != ']';) c->at++;
  } else if (c->end - c->at >= 4 && is_digit(*c->at) && is_letter(c->at[1])) {
    c->at += 4;
  }
  // After an offset, a name only says it again.
  if (!m->has_offset) m->zone_name = (span){start, (i32)(c->at - start)};
  return c->at - start > 1 && (at_end(c) || *c->at == ' ');
}

static bool take_date_part(cursor *c, datetime_text *m) {
  date_part *part = &m->parts[m->part_count];
  const u8 *start = c->at;
  part->value = take_number(c, &part->digits);
  if (m->part_count == 0 && (part->digits == 6 || part->digits == 8 || part->digits == 14)) {
    m->run_digits = min_u32(part->digits, 8);
    c->at = start;
    part->value = take_number(&(cursor){start, start + m->run_digits}, &part->digits);
    c->at += m->run_digits;
    m->part_count = 3;
    return true;
  }
  if (part->digits > 4 || part->digits == 3) return false;
  m->part_count++;
  if (peek(c) >= 0x80) m->year_first |= take_listed(c, "年|년|") && m->part_count == 1;
  if (peek(c) >= 0x80) take_listed(c, "月|日|월|일|");
  else if (is_letter(peek(c))) take_whole_word(c, "st|nd|rd|th|");
  return true;
}

// Between the parts stands one of / - . and after the last may stand a dot, or Db2's hyphen or Apache's colon before
// the clock.
static void take_date_separator(cursor *c, datetime_text *m, u8 *first) {
  u8 mark = peek(c);
  if (has_date(m)) {
    bool before_clock = !m->has_clock && (mark == ':' || (mark == '-' && c->end - c->at > 3 && c->at[3] == '.'));
    if (before_clock || (mark == '.' && !is_before_digit(c, '.'))) c->at++;
    return;
  }
  if (mark == '/' || mark == '-' || mark == '.') c->at++;
  else mark = ' ';
  if (m->part_count == 1) *first = mark, m->dotted = mark == '.';
  else if (m->parts[0].digits && m->parts[1].digits && !m->year_first) m->irregular |= mark != *first || mark == ' ';
}

// In the middle of a date, as asctime has it, only a colon shows a clock.
INLINE bool starts_clock(cursor c, const datetime_text *m, bool with_date) {
  if (m->has_clock) return false;
  if (!with_date || has_date(m)) return true;
  u32 digits = digit_prefix(c.at, (u32)(c.end - c.at));
  c.at += digits;
  return digits <= 2 && peek(&c) == ':';
}

NOINLINE bool read_datetime_text(cursor c, bool with_date, datetime_text *m) {
  *m = (datetime_text){0};
  u32 half_day = 0, half, month;
  u8 first_separator = 0;
  while (!at_end(&c)) {
    u8 byte = *c.at;
    bool may_have_zone = (m->has_clock || has_date(m)) && !m->zone_name.len;
    if (is_digit(byte)) {
      if (starts_clock(c, m, with_date)) {
        if (!take_clock(&c, m)) return false;
      } else {
        if (has_date(m) || !take_date_part(&c, m)) return false;
        take_date_separator(&c, m, &first_separator);
      }
    } else if (take_gap(&c) || take(&c, ',') || take(&c, '\t')) {
    } else if (byte == 'T' && is_before_digit(&c, 'T')) {
      c.at++;
    } else if (byte == '+' || byte == '-' || (byte == 0xe2 && c.at[1] == 0x88)) {
      if (!may_have_zone || m->has_offset || !take_offset(&c, m)) return false;
    } else if (!half_day && (half = take_half_day(&c))) {
      half_day = half;
    } else if (!has_date(m) && ((month = take_name(&c, months, 12)) || (month = take_foreign_month(&c, m)))) {
      m->parts[m->part_count++] = (date_part){month, 0};
      take_date_separator(&c, m, &first_separator);
    } else if (may_have_zone && take_whole_word(&c, "utc|ut|gmt|zulu|z|")) {
      bool stands_alone = peek(&c) != '+' && peek(&c) != '-' && peek(&c) != 0xe2;
      cursor next = c;
      take_gap(&next);
      if (m->has_offset) {
        if (!stands_alone) return false;
      } else if (peek(&next) == '+' || peek(&next) == '-' || !stands_alone) {
        if (!take_offset(&next, m)) return false;
        c = next;
      }
      m->has_offset = true;
    } else if ((byte == '(' || byte == '[') && m->has_offset && c.end[-1] == (byte == '(' ? ')' : ']')) {
      break;
    } else if (take_name(&c, weekdays, 8)) {
      take(&c, '.');
    } else if (take_whole_word(&c, "bc|")) {
      m->before_christ = m->irregular = true;
    } else if (!take_whole_word(&c, "at|on|of|de|ad|t|uhr|klo|kl.|")) {
      if (!is_letter(byte) || !may_have_zone || !take_zone_name(&c, m)) return false;
    }
  }
  if (!half_day) return true;
  if (!m->has_clock || m->hour > 12) return false;
  m->hour = m->hour % 12 + (half_day == 2 ? 12 : 0);
  return true;
}
