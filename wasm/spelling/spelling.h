// The one definition of how people spell numbers, dates, times and booleans. It answers two questions:
//
//   Which readings does a cell allow?       traits_of("1.234")        a number, with either decimal mark
//   What does it mean in a given style?     respell(comma, "1.234")   "1234"
//
// src/schema asks the first to find a column's style, or the type of a new column. A writer asks the second of every
// cell. Both use the same grammars, so a cell that detection accepts always loads.
#pragma once

#include "../types/type.h"

// src/core/spelling.ts has the same names and values for all that follows.

typedef enum {
  SPELLS_AS_WRITTEN,
  SPELLS_TEXT,  // Excel's ="00123" is 00123. That holds for all the kinds below too.
  SPELLS_OTHER, // An empty cell is NULL.
  SPELLS_BYTES, // That, and 0x before hex digits.
  SPELLS_LIST,  // That, and an array written as JSON.
  SPELLS_WORD,  // From here on, NULL, N/A and the like are NULL too, and spaces around a value go.
  SPELLS_BOOLEAN,
  SPELLS_NUMBER,
  SPELLS_DATE,
  SPELLS_TIME,
  SPELLS_DURATION,
  SPELLING_KINDS,
} spelling_kind;

typedef enum { ORDER_UNKNOWN, ORDER_DMY, ORDER_MDY, ORDER_YMD } date_order;

// With no mark yet, a number that needs one is refused. A guessed mark is a point, but a lone comma is still refused.
enum { MARK_UNKNOWN = 0, MARK_GUESSED = '?' };

enum {
  STYLE_WHOLE = 1,         // The column holds integers, which pandas and spreadsheets may write as 5.0 or 2.1e3.
  STYLE_HAS_OWN_NULL = 2,  // The format has a NULL of its own, as JSON has, so no text means NULL.
  STYLE_ORDER_GUESSED = 4, // Nobody gave the date order, so eight digits that fit ISO's form have that.
  // The higher bits say how a JSON list becomes an array: TAKES_JSON and so on, of read/ndjson.h.
  STYLE_JSON_HANDLING_SHIFT = 8,
};

// What a column keeps of a datetime that has a zone. With KEEPS_UNKNOWN the zone is left to the server.
typedef enum { KEEPS_UNKNOWN, KEEPS_DAY, KEEPS_CLOCK, KEEPS_INSTANT } datetime_kept;

typedef struct {
  datetime_kept kept;
  u32 zone, session_zone; // As host.h numbers them, or 0 for none.
  u32 first_year;         // The first of the hundred years that two digits can mean. 0 is 1970.
  u32 last_sure_year;     // Two digits that give a later one are refused, unless this is 0.
  u32 only_zones;         // The text is in the server's own forms, and changes only if its zone must be resolved.
  u32 of_clocks;          // The elements of an array are times, with no date.
} time_rules;

#define MAX_CURRENCY_BYTES 12

typedef struct {
  spelling_kind kind;
  u32 decimal_mark; // A point, a comma, or one of the two above.
  date_order order;
  u32 flags;
  u32 currency_len;
  u8 currency[MAX_CURRENCY_BYTES];
  time_rules times;
} spelling;

// Interpretations that the user is warned of.
enum { NOTE_ZERO_DATE = 1, NOTE_SHORT_YEAR = 2, NOTE_KINDS = 2 };

// Rewrites the cell in a form that the server reads alike under any settings. The cell may then point into `space`.
fault respell(const spelling *style, span *cell, buffer *space, u32 *notes);

// A cell has one sort, and then traits of that sort. Each trait is worded so that a column's are the OR of its cells'.
enum {
  SORT_NULL = 1 << 0,
  SORT_NUMBER = 1 << 1,
  SORT_DATE = 1 << 2,
  SORT_TIME = 1 << 3,
  SORT_UUID = 1 << 4,
  SORT_BOOLEAN = 1 << 5,
  SORT_OTHER = 1 << 6,
  VALUE_SORTS = 0x7e,
  // A type would lose something of it: a code's leading zero, a currency sign, the century of a short year.
  KEEPS_SPELLING = 1 << 7,

  NOT_WITH_POINT = 1 << 8,
  NOT_WITH_COMMA = 1 << 9,
  HAS_POINT = 1 << 10,
  HAS_COMMA = 1 << 11,
  HAS_BOTH_MARKS = 1 << 12,
  HAS_GAPS = 1 << 13,
  HAS_CURRENCY = 1 << 14,
  NOT_AN_ADDRESS = 1 << 15, // 192.168.100.200 may be one.
  PAST_INT4_WITH_POINT = 1 << 16,
  PAST_INT8_WITH_POINT = 1 << 17,
  PAST_INT4_WITH_COMMA = 1 << 18,
  PAST_INT8_WITH_COMMA = 1 << 19,
  PAST_NUMERIC = 1 << 20,
  SHORTENED = 1 << 21,      // 4.00638E+11, as Excel shows a long code.
  LONG_INTEGER = 1 << 22,   // Of twelve digits or more, which is when Excel shortens one.
  NOT_AN_AMOUNT = 1 << 23,  // Anything but two decimals after a comma, or a whole number.
  THREE_DECIMALS = 1 << 24, // 1.250 or 1,250, with nothing to show which mark it has.
  POINT_ONE = 1 << 25,      // 2.1
  POINT_TEN = 1 << 26,      // 2.10
  LIKE_CENTS = 1 << 27,     // 2.05, or from 2.50 to 2.99, which section numbers and versions seldom reach.
  SECTION_NUMBER_TRAITS = POINT_ONE | POINT_TEN | LIKE_CENTS,

  NOT_DMY = 1 << 8,
  NOT_MDY = 1 << 9,
  NOT_YMD = 1 << 10,
  NEEDS_ORDER = 1 << 11,
  DOTTED = 1 << 12,
  SHORT_YEAR = 1 << 13,
  HAS_CLOCK = 1 << 14,
  ZONED = 1 << 15,
  UNZONED = 1 << 16,
};

// What else a cell shows. For a number, where its currency sign is. For a date that needs an order, its three parts.
typedef struct {
  u32 first, second, third;
} trait_detail;

// `expected` is SORT_DATE where the column is known to hold dates, and 150324 is then no number.
u32 traits_of(span cell, u32 expected, buffer *space, trait_detail *detail);

// Which of SECTION_NUMBER_TRAITS a plain number has. Its text ends at `end`.
INLINE u32 section_number_traits(const u8 *end, i32 decimals) {
  if (decimals == 1) return end[-1] == '1' ? POINT_ONE : 0;
  if (decimals != 2) return 0;
  return (u8)(end[-2] - '1') > 3 ? LIKE_CENTS : end[-2] == '1' && end[-1] == '0' ? POINT_TEN : 0;
}

// The two grammars, and what they share.

typedef struct {
  u8 *end; // Of the plain form, which the server reads.
  span currency;
  u32 whole_digits, decimals, mark_groups;
  i32 exponent;
  bool negative, plus, accountants, leading_zero, has_mark, has_gaps, spaced, has_exponent, shortened;
} number_text;

// Writes the plain form to `to`, which needs room for the text and 16 bytes more.
bool read_number(cursor c, u8 mark, u8 *to, number_text *n);
bool take_currency(cursor *c, span *currency);
fault respell_number(const spelling *style, span *cell, buffer *space);
u32 number_traits(cursor c, buffer *space, trait_detail *detail);

fault respell_datetime(const spelling *style, span *cell, buffer *space, u32 *notes);
u32 datetime_traits(cursor c, trait_detail *detail);

// Takes the first entry that matches in a list such as "kr.|kr|zł|". ASCII letters match in any case. is_listed must
// reach the end.
bool take_listed(cursor *c, const char *list);
bool is_listed(cursor c, const char *list);
bool take_gap(cursor *c);
void skip_gaps(cursor *c);
bool take_any_minus(cursor *c);
