#include "generator/histogram.h"

#include <math.h>

void histogram_add(struct histogram *total, const struct histogram *part)
{
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        total->buckets[i] += part->buckets[i];
}

static double bucket_middle(unsigned bucket)
{
    unsigned shift = bucket < 2 << HISTOGRAM_BITS ? 0 : (bucket >> HISTOGRAM_BITS) - 1;
    uint64_t lowest = (uint64_t)(bucket - (shift << HISTOGRAM_BITS)) << shift;
    return (double)lowest + (double)((1ULL << shift) - 1) / 2;
}

json_t *histogram_json(const struct histogram *histogram, double ns_per_unit)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        if (histogram->buckets[i] != 0)
            json_array_append_new(list, json_pack("[I, I]", llround(bucket_middle(i) * ns_per_unit),
                                                  (json_int_t)histogram->buckets[i]));
    }
    return list;
}
