#include "xml.h"
#include "../simd/simd.h"
#include "../utf8.h"

INLINE u32 left(const cursor *c) { return (u32)(c->end - c->at); }

INLINE bool skip_to(cursor *c, u8 byte) {
  if (peek(c) != byte) c->at += find_stop(c->at, left(c), (stop_bytes){byte, byte, byte, byte});
  return !at_end(c);
}

static bool starts_with(const cursor *c, const char *word) {
  u32 len = (u32)strlen(word);
  return left(c) >= len && !memcmp(c->at, word, len);
}

static xml_status skip_past(cursor *c, const char *ending) {
  for (; skip_to(c, (u8)*ending); c->at++)
    if (starts_with(c, ending)) return c->at += strlen(ending), XML_OK;
  return XML_SHORT;
}

// Passes what begins with <! or <?. The content of a CDATA section goes to `out`, if there is one.
COLD static xml_status take_special(cursor *c, buffer *out) {
  if (c->at[1] == '?') return skip_past(c, "?>");
  if (starts_with(c, "<!--")) return c->at += 4, skip_past(c, "-->");
  if (left(c) < 9) return XML_SHORT;
  if (!starts_with(c, "<![CDATA[")) return starts_with(c, "<!DOCTYPE") ? XML_DOCTYPE : XML_MALFORMED;
  const u8 *start = c->at += 9;
  if (skip_past(c, "]]>")) return XML_SHORT;
  if (out) buffer_append(out, start, (u32)(c->at - 3 - start));
  return XML_OK;
}

INLINE span take_name(cursor *c) {
  const u8 *start = c->at, *at = start;
  for (; at < c->end; at++) {
    if (likely(*at > '>')) continue;
    if (*at == ':') start = at + 1;
    else if (*at <= ' ' || *at == '/' || *at >= '<' || *at == '"' || *at == '\'') break;
  }
  c->at = at;
  return (span){start, (i32)(at - start)};
}

INLINE xml_status take_attribute(cursor *c, span *name, span *value) {
  *name = take_name(c);
  skip_spaces(c);
  if (unlikely(!take(c, '='))) return at_end(c) ? XML_SHORT : XML_MALFORMED;
  skip_spaces(c);
  u8 quote = peek(c);
  if (unlikely(quote != '"' && quote != '\'')) return at_end(c) ? XML_SHORT : XML_MALFORMED;
  const u8 *start = ++c->at;
  if (!skip_to(c, quote)) return XML_SHORT;
  *value = (span){start, (i32)(c->at++ - start)};
  return XML_OK;
}

xml_status xml_take_tag(cursor *from, xml_tag *tag) {
  for (xml_status status;;) {
    if (!skip_to(from, '<') || left(from) < 2) return XML_SHORT;
    if (likely(from->at[1] != '!' && from->at[1] != '?')) break;
    if ((status = take_special(from, NULL))) return status;
  }
  cursor c = {from->at + 1, from->end};
  tag->closing = take(&c, '/');
  tag->name = take_name(&c);
  tag->r = tag->s = tag->t = NULL_SPAN;
  tag->attributes.at = c.at;
  for (;;) {
    skip_spaces(&c);
    if (peek(&c) == '>' || peek(&c) == '/') break;
    span name, value;
    xml_status status = take_attribute(&c, &name, &value);
    if (unlikely(status)) return status;
    if (name.len != 1) continue;
    if (*name.at == 'r') tag->r = value;
    else if (*name.at == 's') tag->s = value;
    else if (*name.at == 't') tag->t = value;
  }
  tag->attributes.end = c.at;
  tag->empty = take(&c, '/');
  if (unlikely(!take(&c, '>'))) return at_end(&c) ? XML_SHORT : XML_MALFORMED;
  from->at = c.at;
  return tag->name.len ? XML_OK : XML_MALFORMED;
}

// The character that a reference such as amp or #x41 stands for, or 0.
static u32 referred_character(span name) {
  if (SAME(name, "amp")) return '&';
  if (SAME(name, "lt")) return '<';
  if (SAME(name, "gt")) return '>';
  if (SAME(name, "quot")) return '"';
  if (SAME(name, "apos")) return '\'';
  cursor c = {name.at, name.at + name.len};
  if (!take(&c, '#')) return 0;
  u32 base = take(&c, 'x') ? 16 : 10, code = 0;
  for (; !at_end(&c); c.at++) {
    if ((u32)hex_value(*c.at) >= base || code > 0x10ffff) return 0;
    code = code * base + (u32)hex_value(*c.at);
  }
  return code > 0x10ffff || (code & ~0x7ffu) == 0xd800 ? 0 : code;
}

// Appends text with its references replaced, and with a line feed for each line end, as XML has it.
static xml_status decode(cursor c, buffer *out) {
  for (;;) {
    u32 plain = copy_until(buffer_room(out, left(&c)), c.at, left(&c), (stop_bytes){'&', '\r', '&', '\r'});
    out->len += plain;
    c.at += plain;
    if (likely(at_end(&c))) return XML_OK;
    if (*c.at++ == '\r') {
      take(&c, '\n');
      buffer_append_byte(out, '\n');
      continue;
    }
    const u8 *name = c.at;
    u32 code = skip_to(&c, ';') ? referred_character((span){name, (i32)(c.at++ - name)}) : 0;
    if (!code) return XML_MALFORMED;
    utf8_append(out, code);
  }
}

xml_status xml_take_text(cursor *c, buffer *out) {
  for (xml_status status;;) {
    const u8 *start = c->at;
    if (!skip_to(c, '<') || left(c) < 2) return XML_SHORT;
    if ((status = decode((cursor){start, c->at}, out))) return status;
    if (likely(c->at[1] == '/')) return skip_to(c, '>') ? c->at++, XML_OK : XML_SHORT;
    if (c->at[1] != '!' && c->at[1] != '?') return XML_MALFORMED;
    if ((status = take_special(c, out))) return status;
  }
}

COLD static xml_status append_tag_field(u8 mark, bool closing, span text, buffer *out) {
  buffer_append_byte(out, mark);
  if (closing) buffer_append_byte(out, '/');
  u32 start = out->len;
  xml_status status = decode((cursor){text.at, text.at + text.len}, out);
  for (u32 i = start; i < out->len; i++)
    if (out->data[i] < ' ') out->data[i] = ' ';
  return status;
}

COLD xml_status xml_list_tags(cursor c, buffer *out) {
  i32 depth = 0;
  do {
    xml_tag tag;
    xml_status status = xml_take_tag(&c, &tag);
    if (status || (status = append_tag_field(1, tag.closing, tag.name, out))) return status;
    for (span name, value; skip_spaces(&tag.attributes), !at_end(&tag.attributes);) {
      if (take_attribute(&tag.attributes, &name, &value) || append_tag_field(2, false, name, out) ||
          append_tag_field(2, false, value, out))
        return XML_MALFORMED;
    }
    if (tag.empty) append_tag_field(1, true, tag.name, out);
    else depth += tag.closing ? -1 : 1;
  } while (depth > 0);
  return XML_OK;
}
