// Finds a time zone's offset at an instant, from the periods that src/transfer/catalog/zone.ts gives.
#pragma once

#include "../types/type.h"

typedef struct {
  i32 offset;   // Seconds east of UTC.
  bool repeats; // The clock shows the same time at another instant.
} zone_reading;

// For an instant from 1900 on. `*period` is where to look first, and is set to where it was found.
zone_reading read_zone(const buffer *periods, i64 micros, u32 *period);
