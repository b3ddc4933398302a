// JSON's grammar, for the NDJSON reader. It is as strict as jsonb, which decodes every escape.
#pragma once

#include "type.h"

INLINE void skip_json_spaces(cursor *c) {
  while (c->at < c->end && *c->at <= ' ' && (*c->at == ' ' || *c->at == '\n' || *c->at == '\t' || *c->at == '\r'))
    c->at++;
}

// After a fault, these two leave the cursor at it.

// Passes one value that lies inside `depth` others, and no space after it. UNSURE if it nests too deep.
fault take_json_value(cursor *c, u32 depth);

// Passes a string, and appends what it spells to `decoded`, if that is not NULL.
fault take_json_string(cursor *c, buffer *decoded);
