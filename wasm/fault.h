// The core's error codes: what can be wrong with a record or a value. src/core/faults.ts lists the same names in the
// same order. The messages are in src/schema/value-faults.ts and in each format's faults.ts.
#pragma once

typedef enum {
  OK,

  // Values.
  UNSURE,     // Only a server can say.
  NEEDS_ZONE, // A local time, and the plan has no rules for the session's time zone.
  BAD_SYNTAX,
  OUT_OF_RANGE,
  BAD_DATETIME,
  DATETIME_RANGE,
  OFFSET_RANGE,
  TOO_LONG,
  NAME_TOO_LONG,
  BAD_HEX,
  BAD_BINARY,
  SHORT_BINARY,
  WRONG_ELEMENT_TYPE,
  BAD_BOUNDS,
  OVER_LIMIT,
  ZERO_ESCAPE,
  BAD_ENCODING,
  OTHER_DECIMAL_MARK,
  OTHER_DATE_ORDER,
  OTHER_CURRENCY,
  OPEN_CENTURY,
  OFFSET_LOST,
  OPEN_DAY,
  OPEN_ZONE_NAME,
  OPEN_SEASON,
  WRONG_LENGTH,
  NOT_FINITE,

  // Records.
  TOO_FEW_FIELDS,
  TOO_MANY_FIELDS,
  OPEN_QUOTE,
  MIXED_LINE_ENDS,
  BAD_END_MARKER,
  ROW_TOO_LARGE,
  BAD_SIGNATURE,
  BAD_FIELD_LENGTH,
  TRUNCATED,
  DATA_AFTER_END,

  // NDJSON's records, which may also have BAD_SYNTAX, ZERO_ESCAPE, and UNSURE for too deep a nesting.
  NOT_AN_OBJECT,
  REFUSED_KEY,
  REPEATED_COLUMN,
  NULL_ELEMENT,
} fault;
