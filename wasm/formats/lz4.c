// A block is a run of sequences: a byte with two lengths, some literals, and a copy from earlier output.
#include "lz4.h"
#include "checksums.h"
#include "repeat.h"
#include "stored_values.h"

#define FRAME_MAGIC 0x184d2204
#define STORED_BLOCK 0x80000000u

enum { HAS_DICTIONARY = 1, HAS_CHECKSUM = 4, HAS_SIZE = 8, BLOCKS_HAVE_CHECKSUMS = 16, BLOCKS_STAND_ALONE = 32 };

INLINE u32 left_in(cursor c) { return (u32)(c.end - c.at); }

// A length of 15 goes on in further bytes. If they are missing, it is too long for any output.
INLINE u64 take_length(cursor *c, u64 len) {
  if (likely(len < 15)) return len;
  do {
    if (at_end(c)) return UINT32_MAX;
    len += *c->at;
  } while (*c->at++ == 255);
  return len;
}

// Copies may reach back to `start`. Returns the end of the output, or NULL.
static u8 *decompress(cursor c, const u8 *start, u8 *to, const u8 *end) {
  while (!at_end(&c)) {
    u32 token = *c.at++;
    u64 len = take_length(&c, token >> 4);
    if (len > left_in(c) || len > (u32)(end - to)) return NULL;
    copy_bytes(to, c.at, (u32)len);
    to += len, c.at += len;
    if (left_in(c) < 2) return at_end(&c) ? to : NULL;

    u32 back = (u16)int32_at(c.at);
    c.at += 2;
    len = take_length(&c, token & 15) + 4;
    if (back - 1 >= (u32)(to - start) || len > (u32)(end - to)) return NULL;
    repeat_bytes(to, back, (u32)len);
    to += len;
  }
  return NULL;
}

bool lz4_decompress_block(const u8 *in, u32 in_len, u8 *out, u32 out_len) {
  return decompress((cursor){in, in + in_len}, out, out, out + out_len) == out + out_len;
}

bool lz4_decompress_hadoop(const u8 *in, u32 in_len, u8 *out, u32 out_len) {
  u32 read = 0, made = 0;
  while (in_len - read >= 8) {
    u32 len = load_be32(in + read), stored = load_be32(in + read + 4);
    if (stored > in_len - read - 8 || len > out_len - made) break;
    if (!lz4_decompress_block(in + read + 8, stored, out + made, len)) break;
    read += 8 + stored, made += len;
  }
  return (read == in_len && made == out_len) || lz4_decompress_block(in, in_len, out, out_len);
}

static bool take_u32(cursor *c, u32 *value) {
  if (left_in(*c) < 4) return false;
  *value = (u32)int32_at(c->at);
  c->at += 4;
  return true;
}

static bool take_checksum(cursor *c, const u8 *of, u32 len) {
  u32 stated;
  return take_u32(c, &stated) && stated == xxh32(of, len);
}

static u8 *decompress_frame(cursor *c, u8 *start, const u8 *end) {
  u32 word, flags;
  if (!take_u32(c, &word) || word != FRAME_MAGIC || (flags = peek(c)) >> 6 != 1 || flags & HAS_DICTIONARY) return NULL;
  u32 header = flags & HAS_SIZE ? 10 : 2;
  if (left_in(*c) <= header || c->at[header] != (u8)(xxh32(c->at, header) >> 8)) return NULL;
  c->at += header + 1;

  for (u8 *to = start; to && take_u32(c, &word);) {
    if (!word) return !(flags & HAS_CHECKSUM) || take_checksum(c, start, (u32)(to - start)) ? to : NULL;
    u32 len = word & ~STORED_BLOCK;
    if (len > left_in(*c)) return NULL;
    cursor block = {c->at, c->at + len};
    c->at += len;
    if (flags & BLOCKS_HAVE_CHECKSUMS && !take_checksum(c, block.at, len)) return NULL;
    if (!(word & STORED_BLOCK)) to = decompress(block, flags & BLOCKS_STAND_ALONE ? to : start, to, end);
    else to = len > (u32)(end - to) ? NULL : (u8 *)memcpy(to, block.at, len) + len;
  }
  return NULL;
}

bool lz4_decompress_frames(const u8 *in, u32 in_len, u8 *out, u32 out_len) {
  u8 *to = out;
  for (cursor c = {in, in + in_len}; to && !at_end(&c);) to = decompress_frame(&c, to, out + out_len);
  return to == out + out_len;
}
