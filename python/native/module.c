#include "native.h"

PyObject *native_import(const char *module, const char *name)
{
    PyObject *imported = PyImport_ImportModule(module);
    PyObject *value = imported ? PyObject_GetAttrString(imported, name) : NULL;
    Py_XDECREF(imported);
    return value;
}

static PyMethodDef functions[] = {
    {"frame", native_frame, METH_NOARGS, "frame()\n--\n\nEnds a frame or a step, and begins the next."},
    {"flush", native_flush, METH_NOARGS, "flush()\n--\n\nWrites the scopes that have ended to the trace, now."},
    {"finish", native_finish, METH_NOARGS, NULL},
    {"begin_capture", native_begin_capture, METH_VARARGS, NULL},
    {"end_capture", native_end_capture, METH_NOARGS, NULL},
    {"suspend", native_suspend, METH_O, NULL},
    {"innermost_task", native_innermost_task, METH_NOARGS, NULL},
    {"suspend_task", native_suspend_task, METH_VARARGS, NULL},
    {"resume_task", native_resume_task, METH_VARARGS, NULL},
    {"scope_at", native_scope_at, METH_VARARGS, NULL},
    {"make_folder", native_make_folder, METH_NOARGS, NULL},
    {"remove_folder", native_remove_folder, METH_VARARGS, NULL},
    {"mark_failed", native_mark_failed, METH_VARARGS, NULL},
    {"report", native_report, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "kerntime._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    PyObject *scope = module ? PyType_FromSpec(&native_scope_spec) : NULL;
    if (!scope || PyObject_SetAttrString(module, "scope", scope) < 0 ||
        PyModule_AddStringConstant(module, "version", kt_version()) < 0)
        Py_CLEAR(module);
    Py_XDECREF(scope);
    return module;
}
