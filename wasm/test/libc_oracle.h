// The server reads floats with the C library, so that is a second opinion on numbers.
#pragma once

#include "harness.h"

// `binary` must be the number, or the vector, that `text` spells. Other types pass.
void check_against_libc(const type *t, const buffer *text, const buffer *binary);

void check_number_of_text(const buffer *text, double ours);
