#include "inject/host/python_state.h"

#include "inject/host/python_reader.h"

#define IS_ACTIVE 0x10 /* in a thread's status: it holds the GIL */

/* The same from 3.10 to 3.12, in the collector's state. */
enum {
    GENERATIONS = 24,
    FIRST_GENERATION = 96,
    COLLECTING = 200,
};

/* The interpreter's struct is private, and may change in any release. From 3.13 on it publishes its offsets. Before,
 * a pointer of the collector's into itself shows that ours are right. */
static uintptr_t collecting_flag(kt_python_reader reader, uintptr_t interpreter)
{
    const kt_cpython *python = reader.python;
    const kt_cpython_layout *layout = python->layout;
    if (layout->collector.flag)
        return interpreter + kt_python_word(reader, python->runtime, layout->collector.state) +
               kt_python_word(reader, python->runtime, layout->collector.flag);
    uintptr_t state = interpreter + layout->collector.state;
    return kt_python_word(reader, state, FIRST_GENERATION) == state + GENERATIONS ? state + COLLECTING : 0;
}

static bool holds_gil(kt_python_reader reader, uintptr_t thread)
{
    size_t status = reader.python->layout->thread.status;
    if (status)
        return kt_python_word(reader, thread, status) & IS_ACTIVE;
    return reader.python->gil_holder && (uintptr_t)reader.python->gil_holder() == thread;
}

bool kt_python_is_collecting(const kt_cpython *python, uintptr_t thread)
{
    kt_python_reader reader = {python, .is_careful = true};
    uintptr_t flag = collecting_flag(reader, kt_python_word(reader, thread, KT_PY_THREAD_INTERPRETER));
    return (uint32_t)kt_python_word(reader, flag, 0) == 1 && holds_gil(reader, thread);
}

/* Python's other locks are on the heap or on a stack. */
bool kt_python_is_gil(const kt_cpython *python, uintptr_t futex)
{
    return futex - python->runtime < python->runtime_size;
}
