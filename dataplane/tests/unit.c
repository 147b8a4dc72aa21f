#undef NDEBUG
#include <assert.h>

#include "generator/window.h"

int main(void)
{
    static struct window window;
    window_advance(&window, 1, 1);
    assert(window_look_back(&window, 0) == ARRIVED_REORDERED);
    assert(window_look_back(&window, 1) == ARRIVED_AGAIN);
    return 0;
}
