/* The line of Python that made a scope. One that is passed again is found by its instruction, and so costs no search
 * of the code's line table, no encoding of the name, and no look-up in the trace's stacks. */
#ifndef KT_PYTHON_SITE_H
#define KT_PYTHON_SITE_H

#include "native.h"

typedef struct native_site {
    size_t references;
    PyObject *code; /* with `instruction`, what it is found by; null for one that was unpickled */
    long instruction;
    PyObject *file, *function; /* as bytes */
    int line;
    PyObject *name, *label; /* of the latest scope made here; the label is bytes */
    uint32_t stack;         /* in the trace of the profiler of `generation`, or 0 */
    uint32_t generation;
} native_site;

/* Both give a reference, or null with an exception. */
native_site *native_site_here(void);
native_site *native_site_at(PyObject *file, PyObject *function, int line);

void native_site_release(native_site *site);

/* A reference to the name as a label, or null with an exception. */
PyObject *native_site_label(native_site *site, PyObject *name);

/* 0 for a site with no line. */
uint32_t native_site_stack(native_site *site, kt_profiler *profiler);

#endif
