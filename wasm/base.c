#include "base.h"

#define MAX_BUFFER_BYTES 0x7f000000u

#ifdef __wasm__
// Imported from JavaScript, where it throws.
__attribute__((import_module("env"), import_name("out_of_memory"), noreturn)) void out_of_memory(void);
#else
#define out_of_memory abort
#endif

void *allocate_zeroed(size_t size) {
  void *memory = calloc(1, size);
  if (!memory) out_of_memory();
  return memory;
}

COLD void buffer_grow(buffer *b, u64 more) {
  u64 needed = b->len + more + 1;
  if (needed > MAX_BUFFER_BYTES) out_of_memory();
  u64 capacity = (u64)b->capacity + b->capacity / 2;
  if (capacity < needed || capacity > MAX_BUFFER_BYTES) capacity = needed;
  b->data = realloc(b->data, (size_t)capacity + PADDING);
  if (!b->data) out_of_memory();
  b->capacity = (u32)capacity;
}

NOINLINE void buffer_free(buffer *b) {
  free(b->data);
  *b = (buffer){0};
}

NOINLINE void buffer_append(buffer *b, const void *bytes, u32 len) {
  u8 *to = buffer_room(b, len);
  if (len) memcpy(to, bytes, len);
  b->len += len;
}

NOINLINE void buffer_append_text(buffer *b, const char *text) {
  while (*text) buffer_append_byte(b, (u8)*text++);
}

NOINLINE void buffer_append_byte(buffer *b, u8 byte) {
  *buffer_room(b, 1) = byte;
  b->len++;
}

NOINLINE void append_be16(buffer *b, u32 v) {
  store_be16(buffer_room(b, 2), v);
  b->len += 2;
}

NOINLINE void append_be32(buffer *b, u32 v) {
  store_be32(buffer_room(b, 4), v);
  b->len += 4;
}

NOINLINE void append_be64(buffer *b, u64 v) {
  store_be64(buffer_room(b, 8), v);
  b->len += 8;
}
