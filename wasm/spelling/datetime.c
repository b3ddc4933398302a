// Decides what a date or a time means, once datetime_read.c has split it into parts. The server reads nearly any text
// as some date: 1710510301 is a day in the year 171051. So the server gets only ISO's form, and text that cannot be
// rewritten to that form is refused here.
#include "datetime.h"
#include "../simd/simd.h"
#include "../types/calendar.h"
#include "host.h"

// False if the parts cannot stand in that order. A year of two digits is read as the server reads one.
static bool arrange(const datetime_text *m, date_order order, civil_date *date, bool *short_year) {
  date_part a = m->parts[0], b = m->parts[1], z = m->parts[2];
  if (m->run_digits) {
    u32 run = a.value, year_digits = m->run_digits - 4, last = order == ORDER_YMD || year_digits == 2 ? 100 : 10000;
    z = (date_part){run % last, order == ORDER_YMD ? 2 : year_digits};
    b = (date_part){run / last % 100, 2};
    a = (date_part){run / last / 100, order == ORDER_YMD ? year_digits : 2};
  }
  date_part year = order == ORDER_YMD ? a : z, month = order == ORDER_MDY ? a : b;
  date_part day = order == ORDER_DMY ? a : order == ORDER_MDY ? b : z;
  *short_year = year.digits == 2;
  *date = (civil_date){(i32)year.value + (!*short_year ? 0 : year.value < 70 ? 2000 : 1900), month.value, day.value};
  return day.digits - 1 < 2 && month.digits < 4 && year.digits >= 2;
}

// The order that the text shows by itself: by a year of four digits in front, or by the name of a month.
static date_order own_order(const datetime_text *m, date_order given) {
  const date_part *parts = m->parts;
  if (m->run_digits) return ORDER_UNKNOWN;
  if (parts[0].digits == 4 || m->year_first) return ORDER_YMD;
  if (!parts[0].digits) return ORDER_MDY;
  if (!parts[1].digits) return given == ORDER_YMD && parts[2].digits < 4 ? ORDER_YMD : ORDER_DMY;
  return ORDER_UNKNOWN;
}

// Eight digits are ISO's basic form, unless the column has an order in which they give a day near our time.
static date_order order_of_run(const datetime_text *m, const spelling *style) {
  civil_date date;
  bool short_year, guessed = !style->order || (style->flags & STYLE_ORDER_GUESSED);
  if (m->run_digits == 6) return style->order;
  bool is_iso = arrange(m, ORDER_YMD, &date, &short_year) && is_real_date(date) && date.year >= 1300;
  bool fits = style->order && arrange(m, style->order, &date, &short_year) && is_real_date(date) && date.year >= 1300;
  return fits && !(is_iso && guessed)                  ? style->order
         : is_iso || date.year < 1300 || !style->order ? ORDER_YMD
                                                       : style->order;
}

static fault find_day(const datetime_text *m, const spelling *style, civil_date *day, u32 *notes) {
  date_order order = m->run_digits ? order_of_run(m, style) : own_order(m, style->order);
  bool by_style = !order;
  if (by_style)
    order = style->order ? style->order : m->parts[0].value == m->parts[1].value ? ORDER_DMY : ORDER_UNKNOWN;
  civil_date date;
  bool short_year;
  if (!order || !arrange(m, order, &date, &short_year)) return OTHER_DATE_ORDER;
  if (date.month > 12 && (m->run_digits || (date.day <= 12 && m->parts[0].digits != 4))) return OTHER_DATE_ORDER;
  // 01022024 begins with the day or the month, and not with the year 102.
  if (m->run_digits == 8 && date.year < 1300 && m->parts[0].value % 10000 >= 1300) return OTHER_DATE_ORDER;
  const time_rules *rules = &style->times;
  if (short_year && rules->first_year) {
    date.year = (i32)(rules->first_year + ((u32)date.year + 100 - rules->first_year % 100) % 100);
  } else if (short_year) {
    if (rules->last_sure_year && (u32)date.year > rules->last_sure_year && is_real_date(date)) return OPEN_CENTURY;
    *notes |= NOTE_SHORT_YEAR;
  }
  *day = date;
  return OK;
}

static u8 *print_day(u8 *to, civil_date date) {
  print_two(print_two(to, (u32)date.year / 100), (u32)date.year % 100);
  to[4] = to[7] = '-';
  print_two(to + 5, date.month);
  to[10] = ' ';
  return print_two(to + 8, date.day);
}

static u8 *print_three_pairs(u8 *to, u32 first, u32 second, u32 third) {
  to[2] = to[5] = ':';
  print_two(to, first);
  print_two(to + 3, second);
  return print_two(to + 6, third);
}

// Each of these means one zone in one country, and another elsewhere.
static const char shared_zone_names[] = "ist|cst|cdt|bst|ast|adt|amt|gst|sst|mst|pst|wst|ect|act|";

static bool is_midnight(const datetime_text *m) {
  u32 len = (u32)m->fraction.len;
  return !(m->hour | m->minute | m->second) && (!len || count_byte(m->fraction.at, len, '0') == len);
}

// Whether the server, left to itself, would drop the zone or guess at it.
static bool has_unresolved_zone(const datetime_text *m, const time_rules *rules) {
  span name = m->zone_name;
  if (!rules->kept || (!m->has_offset && !name.len)) return false;
  if (rules->kept == KEEPS_INSTANT)
    return name.len && is_listed((cursor){name.at, name.at + name.len}, shared_zone_names);
  if (rules->kept == KEEPS_CLOCK) return rules->zone || m->offset || name.len;
  // With an offset other than zero, the date is the writer's local one. But programs turn a local midnight into UTC.
  return m->has_clock && (rules->zone || (m->has_offset && !m->offset && !is_midnight(m)));
}

// Gives a timestamptz its offset. Converts any other datetime to the local date and time of the chosen zone.
static fault resolve_zone(datetime_text *m, civil_date *date, const time_rules *rules) {
  if (!rules->zone && rules->kept == KEEPS_DAY) return OPEN_DAY;
  if (!rules->zone && rules->kept == KEEPS_CLOCK && m->has_offset) return OFFSET_LOST;
  u32 clock = m->hour * 3600 + m->minute * 60 + m->second;
  if (!is_real_date(*date) || m->minute > 59 || m->second > 60 || clock > 86400) return DATETIME_RANGE;
  if (abs(m->offset) >= 16 * 3600) return OFFSET_RANGE;
  if (m->before_christ) date->year = 1 - date->year;
  if (date->year < -4713) return DATETIME_RANGE;
  i64 seconds = days_from_civil(*date) * 86400 + clock;
  if (!m->has_offset) {
    u32 zone = rules->zone ? rules->zone : rules->session_zone;
    m->offset = offset_of_name(m->zone_name.at, (u32)m->zone_name.len, zone, (double)seconds);
    if (m->offset == UNKNOWN_OFFSET) return OPEN_ZONE_NAME;
    if (!rules->zone && rules->kept == KEEPS_CLOCK && m->offset) return OFFSET_LOST;
  }
  m->zone_name.len = 0;
  m->has_offset = rules->kept == KEEPS_INSTANT;
  if (!m->has_offset && rules->zone) {
    seconds -= m->offset;
    seconds += offset_in_zone(rules->zone, (double)seconds);
    i64 days = seconds / 86400 - (seconds % 86400 < 0);
    clock = (u32)(seconds - days * 86400);
    *date = civil_from_days((i32)days);
    m->hour = clock / 3600, m->minute = clock / 60 % 60, m->second = clock % 60;
  }
  if ((m->before_christ = date->year < 1)) date->year = 1 - date->year;
  return date->year > 9999 ? DATETIME_RANGE : OK;
}

// A time with no date is the same on any day, unless a zone has summer time. A far year has each zone's present rules.
static fault resolve_zone_of_clock(datetime_text *m, const time_rules *rules) {
  civil_date day = {2100, 1, 15};
  double january = (double)days_from_civil(day) * 86400, july = january + 181 * 86400;
  // More than an abbreviation: the name of a place.
  if (m->zone_name.len > 4) return rules->zone ? OPEN_SEASON : OFFSET_LOST;
  if (rules->zone && offset_in_zone(rules->zone, january) != offset_in_zone(rules->zone, july)) return OPEN_SEASON;
  return resolve_zone(m, &day, rules);
}

static u8 *print_clock_and_zone(const datetime_text *m, u8 *to) {
  to = print_three_pairs(to, m->hour, m->minute, m->second);
  if (m->fraction.len) {
    *to++ = '.';
    memcpy(to, m->fraction.at, (u32)m->fraction.len);
    to += m->fraction.len;
  }
  if (m->has_offset) {
    u32 size = (u32)abs(m->offset);
    *to++ = m->offset < 0 ? '-' : '+';
    to = print_three_pairs(to, size / 3600, size / 60 % 60, size % 60);
  } else if (m->zone_name.len) {
    *to++ = ' ';
    memcpy(to, m->zone_name.at, (u32)m->zone_name.len);
    to += m->zone_name.len;
  }
  return to;
}

// Whether eight bytes match `marks`, in which '0' stands for any digit and every other byte for itself.
INLINE bool has_shape(const u8 *p, const char marks[8]) {
  u64 word, shape;
  memcpy(&word, p, 8);
  memcpy(&shape, marks, 8);
  u64 differing = shape ^ ZEROS;
  u64 exact = (((differing + 0x7f7f7f7f7f7f7f7full) & 0x8080808080808080ull) >> 7) * 0xff;
  word ^= shape;
  return !((word & exact) | (((word + 0x7676767676767676ull) | word) & 0x8080808080808080ull));
}

// 2024-03-15, 2024-03-15 14:05:09.123 or 2024-03-15T14:05:09+05:30, which most programs write. Returns where a zone
// would start.
INLINE const u8 *iso_zone_start(cursor c) {
  const u8 *p = c.at;
  if (c.end - p < 10 || !has_shape(p, "0000-00-") || !is_digit(p[8]) || !is_digit(p[9]) || !memcmp(p, "0000", 4))
    return NULL;
  if (c.end - p == 10) return c.end;
  if (c.end - p < 19 || (p[10] != ' ' && p[10] != 'T') || !has_shape(p + 11, "00:00:00")) return NULL;
  p += 19;
  if (p + 1 < c.end && *p == '.' && is_digit(p[1])) p += 1 + digit_prefix(p + 1, (u32)(c.end - p) - 1);
  u32 left = (u32)(c.end - p);
  if (left <= 1) return !left || *p == 'Z' ? p : NULL;
  bool has_hours = left >= 3 && (*p == '+' || *p == '-') && is_digit(p[1]) && is_digit(p[2]);
  return has_hours && (left == 3 || (left == 6 && p[3] == ':' && is_digit(p[4]) && is_digit(p[5]))) ? p : NULL;
}

// The server's own forms, which nobody writes by chance: its special words, a Julian day, a day of the year, and a year
// past 9999.
COLD static bool is_server_syntax(cursor c, bool with_date) {
  if (take_listed(&c, "now|today|tomorrow|yesterday|epoch|allballs|infinity|-infinity|+infinity|")) return true;
  if (!with_date) return false;
  if (take_listed(&c, "j|")) return is_digit(peek(&c));
  u32 len = (u32)(c.end - c.at), digits = digit_prefix(c.at, len);
  if (digits == 4) return len == 8 && (c.at[4] == '.' || c.at[4] == '-') && digit_prefix(c.at + 5, 3) == 3;
  return digits > 4 && len >= digits + 6 && has_shape(c.at + digits - 2, "00-00-00") && !count_byte(c.at, len, 'G') &&
         !count_byte(c.at, len, 'U');
}

NOINLINE fault respell_datetime(const spelling *style, span *cell, buffer *space, u32 *notes) {
  cursor c = {cell->at, cell->at + cell->len};
  const time_rules *rules = &style->times;
  const u8 *zone = iso_zone_start(c);
  if (likely(zone)) {
    if (zone == c.end || !rules->kept || rules->kept == KEEPS_INSTANT) return OK;
    if (*zone == 'Z' && rules->kept == KEEPS_CLOCK && !rules->zone) return OK;
  }
  bool with_date = style->kind == SPELLS_DATE;
  datetime_text m;
  bool read = read_datetime_text(c, with_date, &m) && (with_date ? has_date(&m) : m.has_clock);
  // A column of times takes the time of a whole timestamp too, as the server does.
  if (!read && !with_date) read = read_datetime_text(c, true, &m) && has_date(&m) && m.has_clock;
  bool is_unresolved = read && has_unresolved_zone(&m, rules);
  if (!is_unresolved && (zone || rules->only_zones)) return OK;
  if (!read || (!with_date && m.part_count && !has_date(&m))) return is_server_syntax(c, with_date) ? OK : BAD_DATETIME;

  if (with_date && !(m.parts[0].value | m.parts[1].value | m.parts[2].value | m.hour | m.minute | m.second)) {
    *notes |= NOTE_ZERO_DATE;
    *cell = NULL_SPAN;
    return OK;
  }
  u8 *start = buffer_room(space, (u32)cell->len + 48), *to = start;
  if (with_date || (has_date(&m) && (m.zone_name.len || (is_unresolved && rules->zone)))) {
    civil_date date;
    fault f = find_day(&m, style, &date, notes);
    if (f || (is_unresolved && (f = resolve_zone(&m, &date, rules)))) return f;
    if (with_date || m.zone_name.len) to = print_day(to, date);
  } else if (is_unresolved) {
    fault f = resolve_zone_of_clock(&m, rules);
    if (f) return f;
  }
  if (m.has_clock || m.has_offset || m.zone_name.len || is_unresolved) to = print_clock_and_zone(&m, to + (to > start));
  if (m.before_christ) memcpy(to, " BC", 4), to += 3;
  *cell = (span){start, (i32)(to - start)};
  return OK;
}

INLINE u32 two_digits(const u8 *p) { return (u32)(p[0] * 10 + p[1] - '0' * 11); }

static u32 iso_traits(cursor c, const u8 *zone) {
  const u8 *p = c.at;
  bool fits =
      is_real_date((civil_date){(i32)(two_digits(p) * 100 + two_digits(p + 2)), two_digits(p + 5), two_digits(p + 8)});
  if (c.end - p == 10) return SORT_DATE | UNZONED | (fits ? 0 : KEEPS_SPELLING);
  fits &= two_digits(p + 11) < 24 && p[14] < '6' && p[17] < '6';
  // A column holds microseconds, so later digits must be zeros.
  for (const u8 *digit = p + 26; digit < zone; digit++) fits &= *digit == '0' && digit < p + 29;
  if (c.end - zone >= 3) fits &= two_digits(zone + 1) <= 14 && (c.end - zone == 3 || zone[4] < '6');
  return SORT_DATE | HAS_CLOCK | (zone < c.end ? ZONED : UNZONED) | (fits ? 0 : KEEPS_SPELLING);
}

static bool clock_fits(const datetime_text *m) {
  // A column holds microseconds, so later digits must be zeros.
  for (i32 i = 6; i < m->fraction.len; i++)
    if (m->fraction.at[i] != '0' || i >= 9) return false;
  return m->hour < 24 && m->minute < 60 && m->second < 60;
}

NOINLINE u32 datetime_traits(cursor c, trait_detail *detail) {
  const u8 *zone = iso_zone_start(c);
  if (likely(zone)) return iso_traits(c, zone);
  datetime_text m;
  bool read = read_datetime_text(c, true, &m);
  u32 traits = read && !m.irregular && !m.zone_name.len && clock_fits(&m) ? 0 : KEEPS_SPELLING;
  if (!has_date(&m)) {
    if (!m.has_clock || m.part_count) return 0;
    return SORT_TIME | (m.has_offset ? KEEPS_SPELLING : traits);
  }
  if (m.run_digits && !read) return 0;
  // MySQL's zero date, which is stored as NULL.
  if (read && m.parts[0].digits == 4 &&
      !(m.parts[0].value | m.parts[1].value | m.parts[2].value | m.hour | m.minute | m.second))
    return SORT_NULL;
  // Six or eight digits alone are a date only where the column says so.
  if (m.run_digits && (m.run_digits == 6 || !m.has_clock)) traits |= KEEPS_SPELLING;
  traits |= SORT_DATE | (m.has_clock ? HAS_CLOCK : 0) | (m.has_offset ? ZONED : UNZONED);

  date_order own = own_order(&m, ORDER_UNKNOWN);
  u32 unreal = 0, readable = 0;
  for (date_order order = own ? own : ORDER_DMY; order <= (own ? own : ORDER_YMD); order++) {
    civil_date date;
    bool short_year, arranged = arrange(&m, order, &date, &short_year);
    if (!arranged || !is_real_date(date) || (m.run_digits == 8 && date.year < 1300))
      unreal |= NOT_DMY << (order - ORDER_DMY);
    if (arranged && short_year) traits |= SHORT_YEAR | KEEPS_SPELLING;
    readable += arranged;
  }
  if (!readable) return 0;
  if (own || (m.run_digits == 8 && !(unreal & NOT_YMD))) return traits | (own && unreal ? KEEPS_SPELLING : 0);
  u32 run = m.parts[0].value / (m.run_digits == 8 ? 100 : 1);
  *detail = m.run_digits ? (trait_detail){run / 10000, run / 100 % 100, run % 100}
                         : (trait_detail){m.parts[0].value, m.parts[1].value, m.parts[2].value};
  // 05/05/2024 is the same day in either order.
  if (m.run_digits || m.parts[0].value != m.parts[1].value) traits |= NEEDS_ORDER;
  return traits | unreal | (m.dotted ? DOTTED : 0) | (m.run_digits ? KEEPS_SPELLING : 0);
}
