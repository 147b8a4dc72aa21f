#include "forwarder/table.h"

#include <string.h>

#include <rte_hash_crc.h>
#include <rte_lcore.h>

static uint32_t hash8(const void *key, uint32_t bytes __rte_unused, uint32_t seed)
{
    return rte_hash_crc_8byte(*(const uint64_t *)key, seed);
}

/* For this length rte_hash would call memcmp(). */
static int compare8(const void *one, const void *other, size_t bytes __rte_unused)
{
    return *(const uint64_t *)one != *(const uint64_t *)other;
}

static uint32_t hash16(const void *key, uint32_t bytes __rte_unused, uint32_t seed)
{
    uint64_t words[2];
    memcpy(words, key, sizeof(words));
    return rte_hash_crc_8byte(words[1], rte_hash_crc_8byte(words[0], seed));
}

struct rte_hash *table_create(const char *name, unsigned entries, unsigned key_bytes,
                              struct error *error)
{
    if (entries > MAX_TABLE_ENTRIES) {
        fail(error, "a table holds at most %d %s", MAX_TABLE_ENTRIES, name);
        return NULL;
    }
    struct rte_hash *table = rte_hash_create(&(struct rte_hash_parameters){
        .name = name,
        /* A cuckoo table cannot be filled to the last slot. */
        .entries = entries + entries / 4 + 1024,
        .key_len = key_bytes,
        .hash_func = key_bytes == 8 ? hash8 : hash16,
        .socket_id = (int)rte_socket_id(),
        .extra_flag =
            RTE_HASH_EXTRA_FLAGS_RW_CONCURRENCY_LF | RTE_HASH_EXTRA_FLAGS_MULTI_WRITER_ADD,
    });
    if (table == NULL)
        fail(error, "no memory for %u %s: raise the node's memory", entries, name);
    else if (key_bytes == 8)
        rte_hash_set_cmp_func(table, compare8);
    return table;
}
