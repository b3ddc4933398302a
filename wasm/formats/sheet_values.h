// A sheet keeps every number, date and time as a decimal number. These give it the text that
// PostgreSQL reads, by the cell's format.
#pragma once

#include "../types/type.h"

// What a cell's format makes of its number. src/formats/xlsx/styles.ts has the same values.
// From SHOWN_PADDED on, a whole number has at least `shown - SHOWN_PADDED` digits.
enum { SHOWN_NUMBER, SHOWN_DATE, SHOWN_TIMESTAMP, SHOWN_TIME, SHOWN_DURATION, SHOWN_PADDED };

// What a cell holds. src/formats/xlsx/scanner.ts has the same order.
typedef enum {
  CELL_TEXT,
  CELL_ERROR,
  CELL_CODE, // A number whose format gave it leading zeros.
  CELL_BOOLEAN,
  CELL_INT4,
  CELL_INT8,
  CELL_DECIMAL,
  CELL_DATE,
  CELL_TIMESTAMP,
  CELL_TIME,
  CELL_DURATION,
} cell_kind;

// Rewrites the number that `out` holds from `start` on. False if it is no number.
bool show_number(buffer *out, u32 start, u8 shown, bool from_1904, cell_kind *kind);

// The same for a cell of the type "d", which a strict file spells in ISO 8601.
cell_kind show_iso_date(buffer *out, u32 start);

// Days from 2000-01-01 back to day 0 of each date system. The first holds from March 1900 on.
#define EPOCH_1900 (-36526)
#define EPOCH_1904 (-35064)
#define FIRST_OF_MARCH_1900 61
#define END_OF_9999 2958466
