// What the date, time and interval kernels share. Days and microseconds count from 2000-01-01.
#pragma once

#include "digits.h"

#define SECOND 1000000ll
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

#define FIRST_DAY (-2451545)            // 4714-11-24 BC
#define END_OF_DATES 2145031949         // 5874898-01-01
#define END_OF_TIMESTAMP_DAYS 106751983 // 294277-01-01

// Year 0 is 1 BC.
typedef struct {
  i32 year;
  u32 month, day;
} civil_date;

INLINE bool timestamp_in_range(i64 micros) { return micros >= FIRST_DAY * DAY && micros < END_OF_TIMESTAMP_DAYS * DAY; }

i64 days_from_civil(civil_date date);
civil_date civil_from_days(i32 days);
u32 days_in_month(i32 year, u32 month);

// Rounds half away from zero to `digits` decimals of a second. Any other count changes nothing.
i64 round_micros(i64 micros, i32 digits);

// Takes the digits after a decimal point, as microseconds. Returns -1 if there are none.
i64 take_fraction(cursor *c);

// HH:MM:SS and any fraction. The hours may pass 24.
u8 *print_clock(u8 *to, u64 micros);

// Takes the whole of a signed "infinity", and returns its sign, or else 0.
i32 infinity_sign(cursor c, const server *s);
