/* The life of the one profiler that a Python process has. */
#include "native.h"

#include "base/os/process.h"
#include "base/os/system.h"
#include "core/profiler.h"

/* A worker writes each outermost scope as it ends, but in the long run only one for each period. */
#define SAVING_PERIOD_NS (20 * KT_MILLISECOND)
#define SAVING_BURST 100

static kt_profiler *current;
static uint32_t current_generation;
static uint32_t importing_process;
static bool is_worker;
static int64_t next_saving_ns;
static uint32_t ended_capture_count;
static size_t flush_count; /* under way, without the GIL */
static bool is_capturing;

__attribute__((constructor)) static void note_process(void)
{
    importing_process = kt_process_id();
}

static kt_profiler *running_profiler(void)
{
    return current_generation == kt_fork_generation() ? current : NULL;
}

/* Completes the trace, and leaves the profiler to the threads that may still use it. */
static void finish(void)
{
    if (running_profiler())
        kt_stream_end(current->stream);
}

static bool start(void)
{
    current = NULL;
    is_worker = is_capturing = false;
    current_generation = kt_fork_generation();
    if (!kt_environment(KT_SESSION_VARIABLE) && !kt_environment(KT_OUTPUT_VARIABLE))
        return true;
    if (kt_profiler_create(NULL, &current) != KT_OK)
        return PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "kerntime records no scopes: %s", kt_last_error()) == 0;

    /* After a KeyboardInterrupt, Python ends by the signal, which runs no exit handler of the C library's. */
    (void)Py_AtExit(finish);
    PyObject *arrange = native_import("kerntime._endings", "arrange");
    if (!arrange && PyErr_ExceptionMatches(PyExc_ImportError)) {
        PyErr_Clear(); /* the interpreter is shutting down, so this is no worker that has yet to end */
        return true;
    }
    PyObject *result = arrange ? PyObject_CallFunction(arrange, "I", importing_process) : NULL;
    is_worker = result == Py_True;
    next_saving_ns = INT64_MIN;
    Py_XDECREF(arrange);
    Py_XDECREF(result);
    return result;
}

bool native_get_profiler(kt_profiler **profiler)
{
    bool is_ready = KT_LIKELY(current_generation == kt_fork_generation()) || start();
    *profiler = current;
    return is_ready;
}

PyObject *native_frame(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    /* A call that starts the profiler has no frame to end. */
    kt_profiler *profiler = running_profiler();
    if (profiler)
        return kt_end_frame(profiler) == KT_OK ? native_share(Py_None) : PyErr_NoMemory();
    return native_get_profiler(&profiler) ? native_share(Py_None) : NULL;
}

static void flush(void)
{
    kt_profiler *profiler = running_profiler();
    flush_count++;
    PyThreadState *thread = PyEval_SaveThread();
    kt_flush(profiler);
    PyEval_RestoreThread(thread);
    flush_count--;
}

void native_note_outermost_end(void)
{
    if (KT_LIKELY(!is_worker))
        return;
    int64_t now_ns = kt_now_ns();
    if (now_ns < next_saving_ns)
        return;
    next_saving_ns = KT_MAX(next_saving_ns, now_ns - SAVING_BURST * SAVING_PERIOD_NS) + SAVING_PERIOD_NS;
    flush();
}

PyObject *native_flush(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    flush();
    return native_share(Py_None);
}

PyObject *native_finish(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    finish();
    return native_share(Py_None);
}

uint32_t native_generation(void)
{
    return kt_fork_generation() + (ended_capture_count << 16);
}

/* Scopes that are recorded already stay in their own trace. */
PyObject *native_begin_capture(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    kt_profiler_desc desc = {.size = sizeof desc};
    kt_profiler *profiler;
    if (!PyArg_ParseTuple(arguments, "y", &desc.output) || !native_get_profiler(&profiler))
        return NULL;
    if (!profiler && kt_profiler_create(&desc, &current) != KT_OK)
        return PyErr_Format(PyExc_OSError, "%s", kt_last_error());
    is_capturing |= !profiler;
    return native_share(Py_None);
}

PyObject *native_end_capture(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    if (!is_capturing || !running_profiler())
        return native_share(Py_None);
    if (flush_count)
        finish();
    else
        kt_profiler_destroy(current);
    current = NULL;
    is_capturing = false;
    ended_capture_count++;
    return native_share(Py_None);
}
