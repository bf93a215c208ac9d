/* kerntime._native. Every function here is called with the GIL, which guards all of the module's state. */
#ifndef KT_PYTHON_NATIVE_H
#define KT_PYTHON_NATIVE_H

#define Py_LIMITED_API 0x03090000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <kerntime/kerntime.h>

/* The process's profiler, which starts at the first call in each process. It is null where no trace is asked for.
 * False with an exception. */
bool native_get_profiler(kt_profiler **profiler);

/* Changes whenever the profiler does, so that a scope of an earlier one is not ended. */
uint32_t native_generation(void);

/* A worker may be terminated at any moment, so this may write its scopes. It lets go of the GIL meanwhile. */
void native_note_outermost_end(void);

/* As `from module import name`. */
PyObject *native_import(const char *module, const char *name);

/* Some later Pythons' Py_RETURN_NONE leaves out the reference that earlier ones need. */
static inline PyObject *native_share(PyObject *object)
{
    Py_INCREF(object);
    return object;
}

/* The asyncio task that is running, whose steps are watched from now on, or None. Null with an exception. */
PyObject *native_watch_task(void);

extern PyType_Spec native_scope_spec;

PyObject *native_frame(PyObject *module, PyObject *nothing);
PyObject *native_flush(PyObject *module, PyObject *nothing);
PyObject *native_finish(PyObject *module, PyObject *nothing);
PyObject *native_begin_capture(PyObject *module, PyObject *arguments);
PyObject *native_end_capture(PyObject *module, PyObject *nothing);
PyObject *native_suspend(PyObject *module, PyObject *self);
PyObject *native_innermost_task(PyObject *module, PyObject *nothing);
PyObject *native_suspend_task(PyObject *module, PyObject *arguments);
PyObject *native_resume_task(PyObject *module, PyObject *arguments);
PyObject *native_scope_at(PyObject *module, PyObject *arguments);
PyObject *native_make_folder(PyObject *module, PyObject *nothing);
PyObject *native_remove_folder(PyObject *module, PyObject *arguments);
PyObject *native_mark_failed(PyObject *module, PyObject *arguments);
PyObject *native_report(PyObject *module, PyObject *arguments);

#endif
