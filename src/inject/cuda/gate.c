#include "inject/cuda/gate.h"

#include "base/os/thread.h"

#include <stdatomic.h>

#define PATIENCE_NS KT_SECOND
#define POLL_PERIOD_NS (20 * KT_MICROSECOND)
#define LONGEST_HOLD_NS (100 * KT_MILLISECOND)

/* While one thread is in a long call, the others are held for only this part of the time. */
#define TRY_PERIOD_NS (20 * KT_MILLISECOND)
#define TRY_LENGTH_NS (2 * KT_MILLISECOND)

typedef enum gate_state {
    OPEN,
    WANTED, /* a call is held only if no other is under way */
    SHUT,
} gate_state;

static struct {
    _Atomic gate_state state;
    atomic_int calls; /* under way */
} self;

static _Thread_local bool is_inside;

/* A call counts itself before it looks at the state, and gate_shut sets the state before it looks at the count. */
static bool try_to_enter(void)
{
    int others = atomic_fetch_add(&self.calls, 1);
    gate_state state = self.state;
    if (KT_LIKELY(state == OPEN) || (state == WANTED && others))
        return true;
    self.calls--;
    return false;
}

KT_COLD static void wait_to_enter(void)
{
    for (int64_t deadline_ns = kt_now_ns() + LONGEST_HOLD_NS; kt_now_ns() < deadline_ns;) {
        kt_sleep_ns(POLL_PERIOD_NS);
        if (self.state != SHUT && try_to_enter())
            return;
    }
    self.calls++;
}

void gate_enter(void)
{
    if (!is_inside && !try_to_enter())
        wait_to_enter();
    is_inside = true;
}

void gate_leave(void)
{
    if (is_inside)
        atomic_fetch_sub_explicit(&self.calls, 1, memory_order_release);
    is_inside = false;
}

void gate_shut(void)
{
    for (int64_t start_ns = kt_now_ns(), waited_ns = 0;; waited_ns = kt_now_ns() - start_ns) {
        self.state = SHUT;
        if (!self.calls || waited_ns > PATIENCE_NS)
            return;
        if (waited_ns % TRY_PERIOD_NS > TRY_LENGTH_NS)
            self.state = WANTED;
        kt_sleep_ns(POLL_PERIOD_NS);
    }
}

void gate_open(void)
{
    self.state = OPEN;
}
