/* Which asyncio task is running. A program with no event loop pays one look-up, and imports nothing. */
#include "native.h"

/* A borrowed reference to asyncio's _get_running_loop; null while the program has not imported that. */
static PyObject *find_loop_getter(void)
{
    static PyObject *module_name, *getter;
    if (getter)
        return getter;
    if (!module_name)
        module_name = PyUnicode_InternFromString("_asyncio");
    PyObject *module = module_name ? PyImport_GetModule(module_name) : NULL;
    getter = module ? PyObject_GetAttrString(module, "_get_running_loop") : NULL;
    Py_XDECREF(module);
    PyErr_Clear(); /* it is half imported, or the interpreter is shutting down */
    return getter;
}

PyObject *native_watch_task(void)
{
    static PyObject *watch;
    PyObject *getter = find_loop_getter();
    PyObject *loop = getter ? PyObject_CallObject(getter, NULL) : native_share(Py_None);
    if (!loop || loop == Py_None)
        return loop;
    if (!watch)
        watch = native_import("kerntime._tasks", "watch");
    PyObject *task = watch ? PyObject_CallFunctionObjArgs(watch, loop, NULL) : NULL;
    Py_DECREF(loop);
    return task;
}
