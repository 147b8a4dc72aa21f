/* Every latency comes back within the width of its bucket. */
#include <math.h>
#include <string.h>

#include "generator/histogram.h"
#include "tests/check.h"

int main(void)
{
    static struct histogram histogram;
    for (uint64_t value = 0; value <= UINT32_MAX; value += 1 + value / 7) {
        memset(&histogram, 0, sizeof(histogram));
        histogram_record(&histogram, value);
        json_t *list = histogram_json(&histogram, 10);
        json_int_t ns;
        json_int_t count;
        CHECK(json_unpack(list, "[[I, I]!]", &ns, &count) == 0 && count == 1);
        CHECK(fabs((double)ns / 10 - (double)value) <= (double)value / 512);
        json_decref(list);
    }
    return 0;
}
