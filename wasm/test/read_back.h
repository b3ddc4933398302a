#pragma once

#include "harness.h"

// The batch must come back unchanged from a writer by way of a reader, and from JavaScript's cells.
void check_reading_back(const settings *s, const batch *b);
