// Strips the headers from the CopyData messages that a server sends, leaving COPY's own bytes.
#pragma once

#include "base.h"

typedef struct {
  u32 used;       // Input bytes dealt with.
  u32 produced;   // Payload bytes, now at the start of the output.
  u32 frame_left; // Payload still to come of a frame that the input cut.
  u32 frames;     // Frames begun.
  u32 too_long;   // The first of those whose payload is past the limit, from 1, or else 0.
} stripped;

// Collects payloads while JavaScript is still reading the previous ones. Each drain swaps the two buffers.
typedef struct {
  buffer filling, drained;
} payload_buffer;

void payload_buffer_destroy(void *t);

// Joins the payloads of the CopyData messages at the start of `from`. Stops at any other message,
// at a cut header and at an impossible length. `to` may be `from` less PADDING.
stripped strip_frames(u8 *to, const u8 *from, u32 len, u32 frame_left, u32 limit);
