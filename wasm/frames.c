#include "frames.h"
#include "simd/simd.h"

stripped strip_frames(u8 *to, const u8 *from, u32 len, u32 frame_left, u32 limit) {
  stripped s = {.frame_left = frame_left};
  for (;;) {
    u32 payload = min_u32(s.frame_left, len - s.used);
    copy_bytes(to + s.produced, from + s.used, payload);
    s.produced += payload;
    s.used += payload;
    s.frame_left -= payload;
    if (len - s.used < 5 || from[s.used] != 'd') return s;
    i32 size = (i32)load_be32(from + s.used + 1);
    if (size < 4) return s;
    s.frame_left = (u32)size - 4;
    s.used += 5;
    s.frames++;
    if (unlikely(s.frame_left > limit) && !s.too_long) s.too_long = s.frames;
  }
}

COLD void payload_buffer_destroy(void *object) {
  payload_buffer *t = object;
  buffer_free(&t->filling);
  buffer_free(&t->drained);
  free(t);
}
