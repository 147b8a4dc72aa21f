/* An exact-match table on rte_hash, which any lcore may add to while the workers look up. */
#pragma once

#include <rte_hash.h>

#include "common/ports.h"

#define MAX_TABLE_ENTRIES (1 << 24)

/* Keys have 8 or 16 bytes. Returns NULL after setting the error. */
struct rte_hash *table_create(const char *name, unsigned entries, unsigned key_bytes,
                              struct error *error);

static inline bool table_add(struct rte_hash *table, const void *key, uintptr_t value)
{
    return rte_hash_add_key_data(table, key, (void *)value) == 0; // NOLINT(*-no-int-to-ptr)
}

/* Looks up a burst of keys that lie side by side. Returns a bit for each that was found. */
static inline uint64_t table_find(const struct rte_hash *table, const void *keys, size_t key_bytes,
                                  unsigned count, uintptr_t *values)
{
    _Static_assert(BURST <= RTE_HASH_LOOKUP_BULK_MAX, "a burst is one lookup");
    const void *places[BURST];
    for (unsigned i = 0; i < BURST; i++)
        places[i] = (const char *)keys + i * key_bytes;
    uint64_t found = 0;
    rte_hash_lookup_bulk_data(table, places, count, &found, (void **)values);
    return found;
}
