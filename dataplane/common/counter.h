/* A count that one thread writes and others read, at the cost of a plain addition. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef _Atomic uint64_t counter;

static inline uint64_t counter_get(const counter *count)
{
    return atomic_load_explicit(count, memory_order_relaxed);
}

static inline void counter_set(counter *count, uint64_t value)
{
    atomic_store_explicit(count, value, memory_order_relaxed);
}

static inline void counter_add(counter *count, uint64_t amount)
{
    counter_set(count, counter_get(count) + amount);
}
