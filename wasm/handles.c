#include "handles.h"

// Each hold is in two lists: that of its owner, and that of the entry it holds.
enum { BY_OWNER, BY_TARGET, SIDES };

typedef struct hold {
  u64 count;
  u32 entry[SIDES];
  struct hold *previous[SIDES], *next[SIDES];
} hold;

typedef struct {
  void *object;
  destructor destroy;
  hold *holds[SIDES];
  u32 generation;
  u32 next_free; // An index plus one.
  handle_kind kind;
} entry;

static buffer table;
static u32 first_free;
static u32 live;

INLINE entry *entry_at(u32 index) { return (entry *)(void *)table.data + index; }

static entry *find_entry(handle h) {
  if ((u32)h >= table.len / sizeof(entry)) return NULL;
  entry *e = entry_at((u32)h);
  return e->kind != HANDLE_FREE && e->generation == h >> 32 ? e : NULL;
}

COLD static handle add_entry(handle_kind kind, void *object, destructor destroy) {
  if (!first_free) {
    buffer_append(&table, &(entry){.generation = 1}, sizeof(entry));
    first_free = table.len / sizeof(entry);
  }
  u32 index = first_free - 1;
  entry *e = entry_at(index);
  first_free = e->next_free;
  e->kind = kind;
  e->object = object;
  e->destroy = destroy;
  live++;
  return (u64)e->generation << 32 | index;
}

// Walks both lists in step, so the cost follows the shorter: one owner of many handles and many
// owners of one handle are both constant.
static hold *find_hold(u32 owner, u32 target) {
  hold *owned = entry_at(owner)->holds[BY_OWNER], *held = entry_at(target)->holds[BY_TARGET];
  for (; owned && held; owned = owned->next[BY_OWNER], held = held->next[BY_TARGET]) {
    if (owned->entry[BY_TARGET] == target) return owned;
    if (held->entry[BY_OWNER] == owner) return held;
  }
  return NULL;
}

static void free_entry(u32 index);

COLD static void drop_hold(hold *h) {
  for (u32 side = 0; side < SIDES; side++) {
    if (h->next[side]) h->next[side]->previous[side] = h->previous[side];
    if (h->previous[side]) h->previous[side]->next[side] = h->next[side];
    else entry_at(h->entry[side])->holds[side] = h->next[side];
  }
  u32 target = h->entry[BY_TARGET];
  free(h);
  if (!entry_at(target)->holds[BY_TARGET]) free_entry(target);
}

COLD static void free_entry(u32 index) {
  entry *e = entry_at(index);
  e->kind = HANDLE_FREE;
  if (e->destroy) e->destroy(e->object);
  while (e->holds[BY_OWNER]) drop_hold(e->holds[BY_OWNER]);
  live--;
  // An entry whose generations are used up is never reused, or an old handle would match again.
  if (++e->generation == INT32_MAX) return;
  e->next_free = first_free;
  first_free = index + 1;
}

handle owner_create(void) { return add_entry(HANDLE_OWNER, NULL, NULL); }

bool owner_release(handle owner) {
  entry *e = find_entry(owner);
  if (!e || e->kind != HANDLE_OWNER) return false;
  free_entry((u32)owner);
  return true;
}

COLD handle handle_create(handle owner, handle_kind kind, void *object, destructor destroy) {
  handle h = add_entry(kind, object, destroy);
  if (handle_retain(owner, h)) return h;
  free_entry((u32)h);
  return 0;
}

NOINLINE void *handle_object(handle h, handle_kind kind) {
  entry *e = find_entry(h);
  return e && e->kind == kind ? e->object : NULL;
}

NOINLINE bool handle_retain(handle owner, handle target) {
  entry *held = find_entry(target);
  if (!find_entry(owner) || !held || held->kind == HANDLE_OWNER || owner == target) return false;
  hold *h = find_hold((u32)owner, (u32)target);
  if (!h) {
    h = allocate_zeroed(sizeof *h);
    h->entry[BY_OWNER] = (u32)owner;
    h->entry[BY_TARGET] = (u32)target;
    for (u32 side = 0; side < SIDES; side++) {
      hold **head = &entry_at(h->entry[side])->holds[side];
      if ((h->next[side] = *head)) (*head)->previous[side] = h;
      *head = h;
    }
  }
  h->count++;
  return true;
}

bool handle_release(handle owner, handle target) {
  hold *h = find_entry(owner) && find_entry(target) ? find_hold((u32)owner, (u32)target) : NULL;
  if (h && --h->count == 0) drop_hold(h);
  return h != NULL;
}

u32 handles_live(void) { return live; }
