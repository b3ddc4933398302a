// A tokenizer for as much of XML as a workbook uses. Namespace prefixes are dropped, so <x:c> is <c>. A DOCTYPE is
// refused, so no entity can be declared: only the five built-in ones and numeric references are known.
#pragma once

#include "../types/type.h"

// With XML_SHORT the input ended first, and the caller starts again once it has more.
typedef enum { XML_OK, XML_SHORT, XML_MALFORMED, XML_DOCTYPE } xml_status;

typedef struct {
  span name;
  bool closing, empty; // </a> and <a/>.
  span r, s, t;        // The attributes of those names, as written. A sheet's cells have no others that matter.
  cursor attributes;
} xml_tag;

#define SAME(text, word) ((text).len == sizeof(word) - 1 && !memcmp((text).at, word, sizeof(word) - 1))

// Skips any text, comments and processing instructions, and then reads one tag.
xml_status xml_take_tag(cursor *c, xml_tag *tag);

// Appends the text up to the next tag, and passes that tag, which must be a closing one.
xml_status xml_take_text(cursor *c, buffer *out);

// Lists the tags of a whole document, which is how JavaScript reads a workbook's small parts. With | for the byte 1 and
// , for the byte 2, <a b="&lt;"><c/></a> gives |a,b,<|c|/c|/a
xml_status xml_list_tags(cursor c, buffer *out);
