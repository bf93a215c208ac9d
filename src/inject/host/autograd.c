#include "inject/host/autograd.h"

#include "base/os/thread.h"
#include "inject/host/python_names.h"
#include "inject/host/stacks.h"

#define THREAD_NAME "pt_autograd_"
#define ENTRY_FUNCTION "_engine_run_backward"
#define SHORTEST_TURN_NS (40 * KT_MICROSECOND) /* two wake-ups and backward()'s own code lie between two passes */
#define THREAD_LIMIT 1024                      /* on either side of ours in the interpreter's list */

static _Thread_local struct {
    bool is_known, is_autograds;
    int64_t switches, asked_ns;
    uint32_t caller;
} this_thread;

static bool waits_for_backward(kt_python_reader reader, uintptr_t thread, kt_buffer *room)
{
    kt_python_frame innermost;
    kt_stack_frame named;
    return kt_python_walk(reader, thread, &innermost, 1) && kt_python_name(reader, &innermost, room, &named) &&
           !strcmp(named.function, ENTRY_FUNCTION);
}

static uint32_t find_caller(kt_python_reader reader, uintptr_t own_thread)
{
    static const size_t directions[] = {KT_PY_THREAD_NEXT, KT_PY_THREAD_PREVIOUS};
    kt_buffer room = {0};
    uint32_t found = 0;
    bool is_unique = true;
    for (size_t side = 0; side < KT_COUNT(directions); side++) {
        uintptr_t thread = own_thread;
        for (int i = 0; i < THREAD_LIMIT && (thread = kt_python_word(reader, thread, directions[side])); i++) {
            uint32_t stack = waits_for_backward(reader, thread, &room) ? kt_stack_of_python_thread(thread, true) : 0;
            is_unique &= !found || !stack || stack == found;
            found = stack ? stack : found;
        }
    }
    kt_buffer_free(&room);
    return is_unique ? found : 0;
}

bool kt_is_autograd_thread(void)
{
    if (KT_UNLIKELY(!this_thread.is_known)) {
        char name[16];
        kt_thread_name(kt_thread_id(), name, sizeof name);
        this_thread.is_autograds = !strncmp(name, THREAD_NAME, strlen(THREAD_NAME));
        this_thread.is_known = true;
        this_thread.switches = -1;
    }
    return this_thread.is_autograds;
}

uint32_t kt_autograd_caller(const kt_cpython *python, uintptr_t own_thread)
{
    if (!kt_is_autograd_thread())
        return 0;
    /* The search costs as much as ten launches. The thread sleeps between passes, so until then the answer holds. */
    int64_t pause_ns = kt_now_ns() - this_thread.asked_ns;
    this_thread.asked_ns += pause_ns;
    if (pause_ns >= SHORTEST_TURN_NS && this_thread.switches != kt_thread_switches()) {
        this_thread.caller = find_caller((kt_python_reader){python, .is_careful = true}, own_thread);
        this_thread.switches = kt_thread_switches();
    }
    return this_thread.caller;
}
