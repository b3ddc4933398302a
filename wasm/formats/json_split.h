// Turns the inside of a JSON array into NDJSON, from input that may be cut anywhere. It finds only
// where each element ends: the core's reader checks the grammar of each line.
//
// Blank lines are added so that each element stays on the line where it starts, unless an earlier element has that
// line. So an error gives the file's own line or, in a file of one line, the element's number.
//
//   {                      { "a": 1 }
//     "a": 1         ->
//   }, {"a": 2}]           {"a": 2}
#pragma once

#include "../base.h"

typedef enum { SPLIT_NEEDS_INPUT, SPLIT_DONE, SPLIT_MALFORMED } split_status;

// All zeros is the state straight after the [. src/formats/json/document.ts reads the first three.
typedef struct {
  double line; // How many line ends the input has had,
  double used; // and how much of the last chunk belongs to the array.
  buffer out;  // What the last chunk gave.
  double lines_out;
  u64 depth;
  bool in_element, after_comma, in_string, after_backslash;
} splitter;

split_status split_json(splitter *s, const u8 *in, u32 len);
