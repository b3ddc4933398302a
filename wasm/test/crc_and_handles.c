// Seeded checks, under the sanitizers, of the two parts that read no format and so have no fuzz
// target: the checksum and the handle table.
#include "../crc32c.h"
#include "../handles.h"
#include "check.h"

static u64 seed = 20261225;

static u32 below(u32 limit) {
  seed = seed * 6364136223846793005ull + 1442695040888963407ull;
  return (u32)(seed >> 33) % limit;
}

static void check_crc(void) {
  u32 len = below(50000), previous = (u32)seed, crc = ~previous;
  u8 *data = allocate_zeroed(len + 1);
  for (u32 i = 0; i < len; i++) {
    crc ^= data[i] = (u8)below(256);
    for (u32 bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78u : 0);
  }
  CHECK(crc32c(data, len, previous) == ~crc);
  free(data);
}

static void check_handles(void) {
  handle owners[4], held[16] = {0};
  for (u32 i = 0; i < COUNT(owners); i++) owners[i] = owner_create();
  for (u32 step = 0; step < 200; step++) {
    handle *owner = &owners[below(COUNT(owners))], *h = &held[below(COUNT(held))];
    switch (below(8)) {
    case 0:
      CHECK(owner_release(*owner) && !owner_release(*owner));
      *owner = owner_create();
      break;
    case 1:
    case 2: *h = handle_create(*owner, HANDLE_PLAN, allocate_zeroed(1), free); break;
    case 3:
    case 4: CHECK(handle_retain(*owner, *h) == (handle_object(*h, HANDLE_PLAN) != NULL)); break;
    default: handle_release(*owner, *h);
    }
  }
  for (u32 i = 0; i < COUNT(owners); i++) owner_release(owners[i]);
  CHECK(handles_live() == 0);
}

int main(int argc, char **argv) {
  u32 rounds = argc > 1 ? (u32)atoi(argv[1]) : 1;
  for (u32 i = 0; i < rounds; i++) check_crc(), check_handles();
  printf("%u rounds\n", rounds);
}
