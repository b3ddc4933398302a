// The table through which JavaScript names everything that can be freed.
//
// A handle is an entry's index and generation, so a stale one is refused. An owner keeps one hold, with a count, on
// each handle that it has retained. An entry is freed when the last hold on it is dropped, and then drops its own
// holds. Any handle can be an owner: a writer owns its plan.
#pragma once

#include "base.h"

typedef u64 handle; // Never 0.

typedef enum {
  HANDLE_FREE,
  HANDLE_OWNER,
  HANDLE_READER,
  HANDLE_CELLS,
  HANDLE_PLAN,
  HANDLE_WRITER,
  HANDLE_PAYLOAD_BUFFER
} handle_kind;

typedef void (*destructor)(void *object);

handle owner_create(void);

// Drops all that the owner holds, and the owner itself. False if it is stale.
bool owner_release(handle owner);

// Puts `object` in the table, held once by `owner`. If that is stale, destroys it and returns 0.
handle handle_create(handle owner, handle_kind kind, void *object, destructor destroy);

// NULL if the handle is stale or of another kind.
void *handle_object(handle h, handle_kind kind);

// False if either is stale, or for a release, if the owner does not hold the handle.
bool handle_retain(handle owner, handle h);
bool handle_release(handle owner, handle h);

u32 handles_live(void);
