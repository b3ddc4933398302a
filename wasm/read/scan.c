#include "scan.h"
#include "../simd/simd.h"

// Bit i becomes the parity of bits 0 to i.
//   text    a,"b,""c",d
//   quotes  00100110100
//   result  00111011000   A doubled quote leaves and enters at once, and hides nothing.
INLINE u64 prefix_xor(u64 bits) {
  bits ^= bits << 1;
  bits ^= bits << 2;
  bits ^= bits << 4;
  bits ^= bits << 8;
  bits ^= bits << 16;
  return bits ^ bits << 32;
}

// The bytes that a backslash escapes: every second byte of a run, counting from its start.
// Adding a run's first bit clears the run, which picks out the runs that start on an even bit.
//   text         a\\\,b\\,
//   backslashes  011100110
//   result       001010010
INLINE u64 escaped_bytes(u64 backslashes, bool *carry) {
  const u64 even = 0x5555555555555555ull;
  u64 first = *carry;
  backslashes &= ~first;
  u64 starts = backslashes & ~(backslashes << 1);
  u64 even_runs = backslashes & ~(backslashes + (starts & even));
  u64 escaping = (even_runs & even) | (backslashes & ~even_runs & ~even);
  *carry = escaping >> 63;
  return escaping << 1 | first;
}

static bool starts_field(const dialect *d, const u8 *raw, u32 at) {
  if (d->space_after_delimiter)
    while (at > 0 && raw[at - 1] == ' ') at--;
  return at == 0 || raw[at - 1] == d->delimiter || raw[at - 1] == '\n' || raw[at - 1] == '\r';
}

// The quotes that open or close, found by visiting each. For an ESCAPE that is not the QUOTE,
// and for a spreadsheet's block that has a quote in the middle of a field.
OUTLINE static u64 walk_quotes(const dialect *d, scan_state *state, const u8 *raw, u32 base, u64 quotes, u64 escapes) {
  if (d->escape == d->quote) escapes = 0;
  u64 counted = 0, reopens = state->after_close;
  u64 left = (quotes | escapes) & ~(u64)state->escaped;
  bool quoted = state->quoted;
  state->escaped = false;
  while (left) {
    u64 bit = left & -left;
    left ^= bit;
    if (bit & escapes) {
      if (!quoted) continue;
      left &= ~(bit << 1);
      state->escaped = bit >> 63;
    } else if (quoted || !d->spreadsheet || bit == reopens || starts_field(d, raw, base + (u32)__builtin_ctzll(bit))) {
      counted |= bit;
      quoted = !quoted;
      reopens = bit << 1;
    }
  }
  return counted;
}

INLINE u64 quoted_bytes(const dialect *d, scan_state *state, const u8 *raw, u32 base, const block_masks *m) {
  u64 quotes = m->quotes, carried = -(u64)state->quoted;
  u64 inside = prefix_xor(quotes) ^ carried;
  bool walk = d->escape != d->quote && (m->escapes || state->escaped);
  if (d->spreadsheet) {
    // Both kinds of CSV agree when each opening quote follows a separator or a closing quote.
    u64 odd = quotes & inside & ~((m->separators | m->returns | quotes) << 1);
    if ((odd & 1) && (state->after_close || starts_field(d, raw, base))) odd ^= 1;
    walk |= odd != 0;
  }
  if (unlikely(walk)) {
    quotes = walk_quotes(d, state, raw, base, quotes, m->escapes);
    inside = prefix_xor(quotes) ^ carried;
  }
  state->quoted = inside >> 63;
  state->after_close = (quotes & ~inside) >> 63;
  return inside;
}

// The bytes that are quoted or escaped.
OUTLINE static u64 backslashed_bytes(const dialect *d, scan_state *state, const u8 *raw, u32 base, block_masks m) {
  bool carry = state->escaped;
  u64 escaped = escaped_bytes(m.escapes, &carry);
  m.quotes &= ~escaped;
  m.escapes = state->escaped = false;
  u64 quoted = quoted_bytes(d, state, raw, base, &m);
  state->escaped = carry;
  return quoted | escaped;
}

// Writes four marks at a time and advances by the true count, which spares a branch per field.
INLINE u32 *write_marks(u32 *marks, u32 base, u64 ends, u64 encoded) {
  u32 *end = marks + __builtin_popcountll(ends);
  for (; ends; marks += 4) {
#pragma GCC unroll 4
    for (u32 i = 0; i < 4; i++) {
      u32 bit = (u32)__builtin_ctzll(ends | 1ull << 63);
      marks[i] = make_mark(base + bit, encoded >> bit & 1);
      ends &= ends - 1;
    }
  }
  return end;
}

OUTLINE u32 *scan(const dialect *d, scan_state *state, const u8 *raw, u32 from, u32 to, u32 *marks) {
  bool csv = d->format == FORMAT_CSV;
  byte_classes classes;
  byte_classes_init(&classes, d->delimiter, csv ? d->quote : '\\', csv ? d->escape : '\\');
  bool carrying = true;

  for (u32 base = from; base < to; base += 64) {
    bool partial = to - base < 64;
    block_masks m = classify64(raw + base, &classes, carrying || partial);
    if (likely(m.plain)) {
      marks = write_marks(marks, base, m.separators, 0);
      continue;
    }
    if (partial) {
      u64 present = (1ull << (to - base)) - 1;
      m.separators &= present;
      m.line_feeds &= present;
      m.returns &= present;
      m.quotes &= present;
      m.escapes &= present;
    }

    u64 hidden = !csv                       ? escaped_bytes(m.quotes, &state->escaped)
                 : unlikely(d->backslashed) ? backslashed_bytes(d, state, raw, base, m)
                                            : quoted_bytes(d, state, raw, base, &m);
    if (unlikely(d->backslashed)) m.quotes |= m.escapes;
    if ((m.line_feeds | m.returns) & hidden) state->inner_breaks_end = base + 64;
    u64 returns = m.returns & ~hidden;
    u64 ends = (m.separators & ~hidden & ~(m.line_feeds & (returns << 1 | state->after_return))) | returns;
    state->after_return = returns >> 63;

    // A quote's bit, added to the run of ones that is its field, carries up to the field's end.
    //   text   a"b",c,"d",
    //   ~ends  11110101110
    //   sum&   00001000001
    u64 sum;
    bool carry = __builtin_add_overflow(~ends, m.quotes, &sum);
    carry |= __builtin_add_overflow(sum, (u64)state->encoded, &sum);
    state->encoded = carry;
    marks = write_marks(marks, base, ends, sum & ends);
    carrying = state->quoted | state->escaped | state->encoded | state->after_return;
  }
  return marks;
}
