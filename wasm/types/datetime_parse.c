// Parses date, time, timestamp and timestamptz. Only ISO's forms are read, since they mean the same under every
// DateStyle. The server has dozens more.
#include "calendar.h"

// The server refuses text that overflows its work buffer, a little past this.
#define MAX_LENGTH 100

typedef struct {
  i64 days, micros;
  i32 offset; // Seconds east of UTC.
  bool has_offset;
  i32 infinity;
} datetime;

// One or two digits that no other follows, or -1.
INLINE i32 take_small(cursor *c) {
  if (!is_digit(peek(c))) return -1;
  i32 value = *c->at++ - '0';
  if (is_digit(peek(c))) value = value * 10 + (*c->at++ - '0');
  return is_digit(peek(c)) ? -1 : value;
}

// A range fault counts only if the rest of the text is understood, so it is noted and not returned.
static bool take_clock(cursor *c, i64 *micros, fault *noted) {
  i32 hour = take_small(c), minute = take(c, ':') ? take_small(c) : -1, second = 0;
  i64 fraction = 0;
  if (take(c, ':')) {
    second = take_small(c);
    if (take(c, '.')) fraction = take_fraction(c);
  }
  if ((hour | minute | second) < 0 || fraction < 0) return false;
  *micros = hour * HOUR + minute * MINUTE + second * SECOND + fraction;
  if (minute > 59 || second > 60 || *micros > DAY) *noted = DATETIME_RANGE;

  cursor half = *c;
  take(&half, ' ');
  u8 letter = peek(&half) | 0x20;
  if (unlikely(letter == 'a' || letter == 'p') && (take_word(&half, "am") || take_word(&half, "pm"))) {
    if (hour > 12 || second > 59 || (!at_end(&half) && *half.at != ' ')) return false;
    *micros += ((letter == 'p') - (hour == 12)) * 12 * HOUR;
    *c = half;
  }
  return true;
}

static bool take_offset(cursor *c, datetime *m, fault *noted) {
  cursor z = *c;
  take(&z, ' ');
  u8 sign = peek(&z);
  if (sign == '+' || sign == '-') {
    z.at++;
    u64 hours = 0;
    u32 count = take_digits(&z, &hours);
    i32 minutes = 0, seconds = 0;
    if (count == 4) {
      minutes = (i32)(hours % 100);
      hours /= 100;
    } else if (count - 1 > 1) {
      return false;
    } else if (take(&z, ':')) {
      minutes = take_small(&z);
      if (take(&z, ':')) seconds = take_small(&z);
    }
    if ((minutes | seconds) < 0) return false;
    if (!*noted && (hours > 15 || minutes > 59 || seconds > 59)) *noted = OFFSET_RANGE;
    m->offset = ((i32)hours * 3600 + minutes * 60 + seconds) * (sign == '-' ? -1 : 1);
  } else if (!sign || !(take_word(&z, "z") || take_word(&z, "utc") || take_word(&z, "gmt"))) {
    return true;
  }
  m->has_offset = true;
  *c = z;
  return true;
}

// Text of only letters and spaces is a date only if it has one of the server's special words.
COLD static fault check_unparsed_datetime(cursor c) {
  static const char words[][10] = {"now", "today", "tomorrow", "yesterday", "epoch", "allballs", "infinity"};
  for (; !at_end(&c); c.at++) {
    if (!is_letter(*c.at) && *c.at != ' ') return UNSURE;
    for (u32 i = 0; i < sizeof words / sizeof *words; i++)
      if (take_word(&c, words[i])) return UNSURE;
  }
  return BAD_DATETIME;
}

static fault read_datetime(const type *t, const u8 *in, u32 len, datetime *m) {
  cursor c = trimmed(in, len);
  *m = (datetime){0};
  if (unlikely(!is_digit(peek(&c))))
    return (m->infinity = infinity_sign(c, t->server)) ? OK : check_unparsed_datetime(c);

  u64 year = 0;
  u32 year_digits = take_digits(&c, &year);
  i32 month = take(&c, '-') ? take_small(&c) : -1, day = take(&c, '-') ? take_small(&c) : -1;
  if (year_digits - 4 > 3 || (month | day) < 0 || len > MAX_LENGTH) return UNSURE;

  fault noted = OK;
  if (c.end - c.at > 1 && (*c.at == ' ' || *c.at == 'T') && is_digit(c.at[1])) {
    c.at++;
    if (!take_clock(&c, &m->micros, &noted) || !take_offset(&c, m, &noted)) return UNSURE;
  }
  bool bc = !at_end(&c);
  if (bc && !is_word(c, " bc")) return UNSURE;
  if (noted) return noted;

  civil_date date = {bc ? 1 - (i32)year : (i32)year, (u32)month, (u32)day};
  if (!year || date.year < -4713 || date.month - 1 > 11 || date.day - 1 >= days_in_month(date.year, date.month))
    return DATETIME_RANGE;
  m->days = days_from_civil(date);
  return OK;
}

fault parse_date(const type *t, const u8 *in, u32 len, buffer *out) {
  datetime m;
  fault f = read_datetime(t, in, len, &m);
  if (f) return f;
  if (m.days < FIRST_DAY || m.days >= END_OF_DATES) return DATETIME_RANGE;
  append_be32(out, (u32)(m.infinity > 0 ? INT32_MAX : m.infinity < 0 ? INT32_MIN : m.days));
  return OK;
}

fault parse_time(const type *t, const u8 *in, u32 len, buffer *out) {
  cursor c = trimmed(in, len);
  if (!is_digit(peek(&c))) return check_unparsed_datetime(c);
  i64 micros;
  fault noted = OK;
  if (!take_clock(&c, &micros, &noted) || !at_end(&c) || len > MAX_LENGTH) return UNSURE;
  append_be64(out, (u64)round_micros(micros, t->modifier));
  return noted;
}

NOINLINE fault find_offset(const server *s, i64 local_seconds, i32 *offset) {
  const zone_period *periods = (const zone_period *)(const void *)s->zone.data;
  u32 low = 0, high = s->zone.len / sizeof *periods;
  if (high-- == 0) return NEEDS_ZONE;
  double local = (double)local_seconds;
  if (local < periods[low].from || local >= periods[high].from) return UNSURE;
  while (high - low > 1) {
    u32 middle = (low + high) / 2;
    *(local < periods[middle].from ? &high : &low) = middle;
  }
  *offset = (i32)periods[low].offset;
  return OK;
}

fault parse_timestamp(const type *t, const u8 *in, u32 len, buffer *out) {
  datetime m;
  fault f = read_datetime(t, in, len, &m);
  if (f) return f;
  if (unlikely(m.infinity)) {
    append_be64(out, m.infinity > 0 ? INT64_MAX : (u64)INT64_MIN);
    return OK;
  }
  if (t->kind == KIND_TIMESTAMP) m.offset = 0;
  else if (!m.has_offset && !t->server->utc) f = find_offset(t->server, m.days * 86400 + m.micros / SECOND, &m.offset);
  if (f) return f;
  if (m.days > END_OF_TIMESTAMP_DAYS + 1) return DATETIME_RANGE;

  i64 micros = m.days * DAY + m.micros - m.offset * SECOND;
  if (!timestamp_in_range(micros)) return DATETIME_RANGE;
  micros = round_micros(micros, t->modifier);
  append_be64(out, (u64)micros);
  // Text may round up past the last timestamp, and binary may not arrive there.
  return timestamp_in_range(micros) ? OK : UNSURE;
}
