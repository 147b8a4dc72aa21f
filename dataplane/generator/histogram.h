/* A latency histogram whose buckets are at most 1/256 of their value wide. */
#pragma once

#include <stdint.h>

#include <jansson.h>

#define HISTOGRAM_BITS 8
#define HISTOGRAM_BUCKETS ((32 - HISTOGRAM_BITS + 1) << HISTOGRAM_BITS)

struct histogram {
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

static inline void histogram_record(struct histogram *histogram, uint32_t value)
{
    unsigned shift = 31 - __builtin_clz(value | 1U << HISTOGRAM_BITS) - HISTOGRAM_BITS;
    histogram->buckets[(shift << HISTOGRAM_BITS) + (value >> shift)]++;
}

void histogram_add(struct histogram *total, const struct histogram *part);

/* A list of [the bucket's middle in nanoseconds, count], without the empty buckets. */
json_t *histogram_json(const struct histogram *histogram, double ns_per_unit);
