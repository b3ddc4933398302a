#include "plan.h"

COLD plan *plan_create(u32 count, server server) {
  plan *p = allocate_zeroed(sizeof *p + count * sizeof(column));
  p->server = server;
  p->count = count;
  for (u32 i = 0; i < count; i++)
    p->columns[i] = (column){.source = (i32)i, .type = {.modifier = -1, .server = &p->server}};
  return p;
}

COLD void plan_destroy(void *object) {
  plan *p = object;
  for (u32 i = 0; i < p->count; i++) buffer_free(&p->columns[i].constant);
  buffer_free(&p->server.zone);
  free(p);
}
