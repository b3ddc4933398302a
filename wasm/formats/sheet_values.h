// Turns a sheet's numbers into text that PostgreSQL reads. A sheet stores every number, date and time as a decimal
// number, and only the cell's format says which it is.
#pragma once

#include "../types/type.h"

// What a cell's format makes of its number. src/formats/xlsx/styles.ts has the same values.
enum {
  SHOWN_NUMBER,
  SHOWN_DATE,
  SHOWN_TIMESTAMP,
  SHOWN_TIME,
  SHOWN_DURATION,
  SHOWN_DECORATED, // A number that a column of text takes as it is shown, such as 1.10.
  SHOWN_CODE,      // No quantity at all, such as 00501 or 123-456.
};

// What a column is read for. src/formats/xlsx/scanner.ts has the same order.
typedef enum { FOR_UNTYPED, FOR_TEXT, FOR_TIME, FOR_OTHER_TYPE, FOR_NOTHING } column_use;

typedef struct {
  u8 shown, use;
  bool from_1904, formula;
} number_context;

// What a cell holds. src/formats/xlsx/scanner.ts has the same order.
typedef enum {
  CELL_TEXT,
  CELL_ERROR,
  CELL_UNSAVED, // A formula that was never calculated.
  CELL_CODE,    // A number as its format shows it.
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
bool show_number(buffer *out, u32 start, number_context context, cell_kind *kind);

// The same for a cell of the type "d", which a strict file spells in ISO 8601.
cell_kind show_iso_date(buffer *out, u32 start);

// Days from 2000-01-01 back to day 0 of each date system. The first holds from March 1900 on.
#define EPOCH_1900 (-36526)
#define EPOCH_1904 (-35064)
#define FIRST_OF_MARCH_1900 61
#define END_OF_9999 2958466
