// A writer's plan. For each column of the output, it says where the value comes from, and its type.
#pragma once

#include "../spelling/spelling.h"

#define SOURCE_CONSTANT (-1)

// src/core/plan.ts has the same values.
enum {
  COLUMN_FORCE_QUOTE = 1,
  COLUMN_HOLDS_TEXT = 2, // Even in a binary batch, the cell is the value's text form.
  COLUMN_ESCAPE_FORMULA = 4,
  COLUMN_AS_TEXT = 8,           // JavaScript gets the text form of the value,
  COLUMN_ELEMENTS_AS_TEXT = 16, // or of each element.
};

typedef struct {
  i32 source; // A column of the batch, or SOURCE_CONSTANT.
  u32 flags;
  type type;
  spelling spelling;
  buffer constant;  // Also what a MISSING cell becomes.
  i32 constant_len; // -1 for NULL.
} column;

typedef struct {
  server server;
  u32 count;
  column columns[];
} plan;

plan *plan_create(u32 count, server server);
void plan_destroy(void *p);
