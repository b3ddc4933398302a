#include "libc_oracle.h"

#include <errno.h>
#include <math.h>

#include "../types/float.h"
#include "../types/int.h"
#include "../types/vector.h"

static float nearest_half(float number) {
  float step = number ? fmaxf(0x1p-24f, ldexpf(1, ilogbf(number) - 10)) : 1;
  return nearbyintf(number / step) * step;
}

static void check_vector_against_libc(const type *t, const buffer *text, const buffer *binary) {
  char *string = strndup((const char *)text->data, text->len), *at = strchr(string, '[');
  for (u32 i = 0; i < load_be16(binary->data); i++) {
    float number = strtof(at + 1, &at);
    if (t->kind == KIND_HALFVEC) number = nearest_half(number);
    CHECK(!memcmp(&number, &(u32){vector_element(t, binary->data, i)}, 4));
    at += strcspn(at, ",]");
  }
  CHECK(*at == ']');
  free(string);
}

void check_against_libc(const type *t, const buffer *text, const buffer *binary) {
  bool is_float = t->kind == KIND_FLOAT4 || t->kind == KIND_FLOAT8;
  if (!t->array && is_vector(t->kind)) check_vector_against_libc(t, text, binary);
  if (t->array || !(is_float || t->kind == KIND_INT2 || t->kind == KIND_INT4 || t->kind == KIND_INT8)) return;
  char *string = strndup((const char *)text->data, text->len), *end;
  if (t->kind == KIND_FLOAT4) {
    float number = strtof(string, &end), ours;
    memcpy(&ours, &(u32){load_be32(binary->data)}, 4);
    CHECK(isnan(number) ? isnan(ours) : !memcmp(&number, &ours, 4));
  } else if (t->kind == KIND_FLOAT8) {
    double number = strtod(string, &end), ours = double_from_bits(load_be64(binary->data));
    CHECK(isnan(number) ? isnan(ours) : !memcmp(&number, &ours, 8));
  } else if (strpbrk(string, "xXoObB_")) {
    end = string + text->len; // Forms that only the server has.
  } else {
    errno = 0;
    CHECK(strtoll(string, &end, 10) == load_int(t->kind, binary->data, binary->len) && !errno);
  }
  while (is_space((u8)*end)) end++;
  CHECK(!*end);
  free(string);
}

void check_number_of_text(const buffer *text, double ours) {
  char *string = strndup((const char *)text->data, text->len);
  double number = strtod(string, NULL);
  CHECK(isnan(number) ? isnan(ours) : !memcmp(&number, &ours, 8));
  free(string);
}
