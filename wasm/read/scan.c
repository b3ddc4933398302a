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
NOINLINE static u64 walk_quotes(const dialect *d, scan_state *state, const u8 *raw, u32 base, u64 quotes, u64 escapes) {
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

// The opening quotes that follow neither a separator nor a closing quote. COPY's CSV and a spreadsheet's differ only on
// those. One in the block's first byte is always among them.
INLINE u64 odd_quotes(const block_masks *m, u64 inside) {
  return m->quotes & inside & ~((m->separators | m->returns | m->quotes) << 1);
}

INLINE void carry_quotes(scan_state *state, u64 quotes, u64 inside) {
  state->quoted = inside >> 63;
  state->after_close = (quotes & ~inside) >> 63;
}

INLINE u64 quoted_bytes(const dialect *d, scan_state *state, const u8 *raw, u32 base, const block_masks *m) {
  u64 quotes = m->quotes, carried = -(u64)state->quoted;
  u64 inside = prefix_xor(quotes) ^ carried;
  bool walk = d->escape != d->quote && (m->escapes || state->escaped);
  if (d->spreadsheet) {
    u64 odd = odd_quotes(m, inside);
    if ((odd & 1) && (state->after_close || starts_field(d, raw, base))) odd ^= 1;
    walk |= odd != 0;
  }
  if (unlikely(walk)) {
    quotes = walk_quotes(d, state, raw, base, quotes, m->escapes);
    inside = prefix_xor(quotes) ^ carried;
  }
  carry_quotes(state, quotes, inside);
  return inside;
}

// The bytes that are quoted or escaped.
NOINLINE static u64 backslashed_bytes(const dialect *d, scan_state *state, const u8 *raw, u32 base, block_masks m) {
  bool carry = state->escaped;
  u64 escaped = escaped_bytes(m.escapes, &carry);
  m.quotes &= ~escaped;
  m.escapes = state->escaped = false;
  u64 quoted = quoted_bytes(d, state, raw, base, &m);
  state->escaped = carry;
  return quoted | escaped;
}

// Writes several marks at a time and advances by the true count, which spares a branch per field.
INLINE u32 *write_marks(u32 *marks, u32 base, u64 ends) {
  u32 *end = marks + __builtin_popcountll(ends), first = make_mark(base, false);
#pragma GCC unroll 1
  for (; ends; marks += 6) {
#pragma GCC unroll 6
    for (u32 i = 0; i < 6; i++, ends &= ends - 1) marks[i] = first + 2 * (ends ? (u32)__builtin_ctzll(ends) : 64);
  }
  return end;
}

// Flags the marks that stand for these bits of `ends`. With no such bit it flags the place after the last mark,
// since most blocks have one or none, in no order that a branch could learn.
INLINE void flag_encoded(u32 *marks, u64 ends, u64 encoded) {
#pragma GCC unroll 1
  do marks[__builtin_popcountll(ends & (encoded - 1) & ~encoded)] |= make_mark(0, true);
  while (encoded &= encoded - 1);
}

// `hidden` has the bytes that are quoted or escaped.
INLINE u32 *mark_block(scan_state *state, const block_masks *m, u64 hidden, const u8 *raw, u32 base, u32 *marks) {
  u64 ends = m->separators & ~hidden;
  if (m->returns | state->after_return) {
    u64 returns = m->returns & ~hidden;
    ends = (ends & ~(line_feeds64(raw + base) & (returns << 1 | state->after_return))) | returns;
    state->after_return = returns >> 63;
  }

  // A quote's bit, added to the run of ones that is its field, carries up to the field's end.
  //   text   a"b",c,"d",
  //   ~ends  11110101110
  //   sum&   00001000001
  u64 added = m->quotes + state->encoded, sum = ~ends + added;
  state->encoded = sum < added || added < m->quotes;
  u32 *end = write_marks(marks, base, ends);
  flag_encoded(marks, ends, sum & ends);
  return end;
}

INLINE bool is_carrying(const scan_state *s) { return s->quoted | s->escaped | s->encoded | s->after_return; }

NOINLINE static u32 *scan_any(const dialect *d, scan_state *state, const u8 *raw, u32 from, u32 to, u32 *marks) {
  bool csv = d->format == FORMAT_CSV;
  byte_classes classes;
  byte_classes_init(&classes, d->delimiter, csv ? d->quote : '\\', csv ? d->escape : '\\');
  bool carrying = true;

  for (u32 base = from; base < to; base += 64) {
    bool partial = to - base < 64;
    block_masks m = classify64(raw + base, &classes, carrying || partial);
    if (likely(m.plain)) {
      marks = write_marks(marks, base, m.separators);
      continue;
    }
    if (partial) {
      u64 present = (1ull << (to - base)) - 1;
      m.separators &= present;
      m.returns &= present;
      m.quotes &= present;
      m.escapes &= present;
    }

    u64 hidden = !csv                       ? escaped_bytes(m.quotes, &state->escaped)
                 : unlikely(d->backslashed) ? backslashed_bytes(d, state, raw, base, m)
                                            : quoted_bytes(d, state, raw, base, &m);
    if (unlikely(d->backslashed)) m.quotes |= m.escapes;
    marks = mark_block(state, &m, hidden, raw, base, marks);
    carrying = is_carrying(state);
  }
  return marks;
}

#define MIN_PLAIN_BLOCKS 8

// Whole blocks of CSV whose quotes are doubled, up to one with a quote in the middle of a field. It calls nothing, so
// its state stays in registers.
NOINLINE static u32 *scan_usual(const dialect *d, scan_state *saved, const u8 *raw, u32 *from, u32 to, u32 *marks) {
  const bool spreadsheet = d->spreadsheet;
  scan_state state = *saved;
  byte_classes classes;
  byte_classes_init(&classes, d->delimiter, d->quote, d->quote);
  u32 base = *from;
  for (u32 plain_blocks = 0; base + 64 <= to; base += 64) {
    // The fast path pays only in a run of blocks that have no quote and no CR.
    if (plain_blocks > MIN_PLAIN_BLOCKS) {
      block_masks m = classify64(raw + base, &classes, false);
      if (m.plain) {
        marks = write_marks(marks, base, m.separators);
        continue;
      }
    }
    block_masks m = classify64(raw + base, &classes, true);
    u64 inside = prefix_xor(m.quotes) ^ -(u64)state.quoted;
    if (spreadsheet && unlikely(odd_quotes(&m, inside))) break;
    carry_quotes(&state, m.quotes, inside);
    marks = mark_block(&state, &m, inside, raw, base, marks);
    plain_blocks = (m.quotes | m.returns | state.quoted | state.encoded) ? 0 : plain_blocks + 1;
  }
  *saved = state;
  *from = base;
  return marks;
}

u32 *scan(const dialect *d, scan_state *state, const u8 *raw, u32 from, u32 to, u32 *marks) {
  if (d->format != FORMAT_CSV || d->escape != d->quote) return scan_any(d, state, raw, from, to, marks);
  for (; from < to; from += 64) {
    marks = scan_usual(d, state, raw, &from, to, marks);
    marks = scan_any(d, state, raw, from, min_u32(from + 64, to), marks);
  }
  return marks;
}
