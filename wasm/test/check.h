// The assertion of the native tests.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CHECK(condition)                                                                                               \
  do {                                                                                                                 \
    if (!(condition)) fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), abort();                 \
  } while (0)
