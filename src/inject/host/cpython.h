/* The CPython that runs this process, if one does: the few calls that need no GIL, and where its version keeps the
 * fields that a walk reads. Nothing of Python's is needed to build this. */
#ifndef KT_INJECT_HOST_CPYTHON_H
#define KT_INJECT_HOST_CPYTHON_H

#include "base/os/library.h"
#include "base/status.h"

#include <dlfcn.h>

/* Offsets in bytes that are the same in every version. */
enum {
    KT_PY_OBJECT_TYPE = 8,
    KT_PY_OBJECT_LENGTH = 16, /* of a str, bytes or tuple */
    KT_PY_CELL_CONTENT = 16,
    KT_PY_BYTES_DATA = 32,
    KT_PY_STR_STATE = 32,
    KT_PY_TYPE_NAME = 24,
    KT_PY_TYPE_MRO = 344,
    KT_PY_THREAD_PREVIOUS = 0,
    KT_PY_THREAD_NEXT = 8,
    KT_PY_THREAD_INTERPRETER = 16,
};

/* Those that differ, under the names that CPython's headers give the structs. 0 where a comment says so. */
typedef struct kt_cpython_layout {
    int minor;
    struct {
        uint16_t cframe; /* 0 if the thread points at its frame directly */
        uint16_t frame;
        uint16_t status; /* 0 before 3.12 */
    } thread;
    struct {
        uint16_t previous, code, instruction, locals;
        uint16_t owner; /* 0 in 3.10, whose frames are objects and count their instructions */
    } frame;
    struct {
        uint16_t argument_count, first_line, file, name, line_table;
        uint16_t version;                     /* 0 before 3.12 */
        uint16_t first_traceable;             /* 0 in 3.10 */
        uint16_t local_count, cell_arguments; /* 3.10 alone */
        uint16_t cell_names;                  /* likewise */
        uint16_t size;                        /* from 3.11 on, the instructions follow */
    } code;
    struct {
        uint16_t state; /* in the interpreter; from 3.13 on, where the runtime publishes that offset */
        uint16_t flag;  /* where it publishes the offset of `collecting` in that; 0 before 3.13 */
    } collector;
    uint16_t tuple_items, ascii_size, compact_size;
} kt_cpython_layout;

typedef struct kt_cpython {
    const kt_cpython_layout *layout;
    uintptr_t code_type, cell_type;
    uintptr_t runtime; /* _PyRuntime, or 0 */
    size_t runtime_size;
    void *(*gil_holder)(void); /* before 3.12; later it gives the caller's own */
    void *(*own_thread)(void); /* the caller's PyThreadState, or null */
    int (*is_finalizing)(void);
} kt_cpython;

/* Python exports its names to extension modules, whether it is linked statically or shared. */
#define KT_PYTHON(result, name, parameters) ((result(*) parameters)kt_library_function(RTLD_DEFAULT, name))

static inline void *kt_python_object(const char *name)
{
    return dlsym(RTLD_DEFAULT, name);
}

/* KT_NOT_READY in a process with no Python, and KT_ERROR_UNSUPPORTED for one whose layout is not known. */
kt_status kt_cpython_find(kt_cpython *python);

/* Has the interpreter call `closing` after its exit handlers, which is before it frees the frames of threads that are
 * still running. It does not wait. False if the interpreter has no room for the request now. */
bool kt_cpython_watch_shutdown(void (*closing)(void *capsule));

#endif
