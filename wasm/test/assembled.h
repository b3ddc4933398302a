// What the targets for Parquet and Arrow share. Each assembles one column.
#pragma once

#include "../formats/assembler.h"

INLINE u8 next_byte(cursor *c) { return at_end(c) ? 0 : *c->at++; }

// From a kind, a storage and a scale.
value_type value_type_from(cursor *c);

// Where the type and the size do not go together, the values are bytes.
void set_value(node *n, value_type t, i32 size);

// Makes an array of a list that JavaScript would make one of.
void choose_array(node *column);

// Every cell of the good rows must be a value of its type.
void check_rows(const assembler *a);
