// Lets AddressSanitizer catch overruns of a buffer. A buffer has spare capacity and is reused, so most overruns would
// go unseen. Here all that lies past the room last asked for, and its padding, is poisoned.
//
//   | len | room | PADDING | poisoned ... |
//                        fence
#include <sanitizer/asan_interface.h>

#include "harness.h"

#define NO_FENCE UINT32_MAX

u8 junk;

void remove_fence(buffer *b) {
  if (b->data) move_fence(b, b->capacity + PADDING);
  b->fence = NO_FENCE;
}

void move_fence(buffer *b, u32 to) {
  if (b->fence == NO_FENCE) return;
  if (b->fenced != b->data) ASAN_POISON_MEMORY_REGION(b->data + b->fence, b->capacity + PADDING - b->fence);
  if (to > b->fence) {
    ASAN_UNPOISON_MEMORY_REGION(b->data + b->fence, to - b->fence);
    memset(b->data + b->fence, junk, to - b->fence);
  } else {
    ASAN_POISON_MEMORY_REGION(b->data + to, b->fence - to);
  }
  b->fenced = b->data;
  b->fence = to;
}
