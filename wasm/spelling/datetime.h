// A date, a time or both, split into parts but not yet interpreted: which part is the day depends on the column's
// style.
#pragma once

#include "spelling.h"

typedef struct {
  u32 value;
  u32 digits; // 0 for the name of a month.
} date_part;

typedef struct {
  date_part parts[3];
  u32 part_count;
  u32 run_digits; // 6 or 8 where the parts stand in one run of digits, which is then `parts[0]`.
  bool dotted, year_first, before_christ;
  bool irregular; // Readable, but too odd a form to give a new column its type.

  bool has_clock;
  u32 hour, hour_digits, minute, second;
  span fraction;

  bool has_offset;
  i32 offset; // Seconds east of UTC.
  span zone_name;
} datetime_text;

// False unless all of the text was understood. What came before the first unknown word is still filled in.
bool read_datetime_text(cursor c, bool with_date, datetime_text *m);

INLINE bool has_date(const datetime_text *m) { return m->part_count == 3; }
