#undef NDEBUG
#include <assert.h>

#include "generator/window.h"

int main(void)
{
    static struct window window;
    assert(window_record(&window, 1) == ARRIVED_IN_ORDER);
    assert(window_record(&window, 0) == ARRIVED_REORDERED);
    assert(window_record(&window, 1) == ARRIVED_AGAIN);
    return 0;
}
