#include "inject/host/workers.h"

#include "base/os/process.h"
#include "inject/host/cpython.h"

#define METH_VARARGS_AND_KEYWORDS 3

/* PyMethodDef, of the stable ABI. */
typedef struct method {
    const char *name;
    void *(*function)(void *self, void *arguments, void *keywords);
    int flags;
    const char *documentation;
} method;

/* Borrowed. Null if there is no such item, or no dictionary. */
static void *item_of(void *dictionary, const char *key)
{
    return dictionary ? KT_PYTHON_FUNCTION(void *, "PyDict_GetItemString", (void *, const char *))(dictionary, key)
                      : NULL;
}

static void *globals_of(const char *module_name)
{
    void *module = item_of(KT_PYTHON_FUNCTION(void *, "PyImport_GetModuleDict", (void))(), module_name);
    return module ? KT_PYTHON_FUNCTION(void *, "PyModule_GetDict", (void *))(module) : NULL;
}

/* While a worker imports the main module, it does not know its parent yet. */
static bool is_worker(void)
{
    void *globals = globals_of("multiprocessing.process");
    void *parent = item_of(globals, "_parent_process");
    void *current = item_of(globals, "_current_process");
    return parent && current &&
           (parent != kt_python_object("_Py_NoneStruct") ||
            KT_PYTHON_FUNCTION(int, "PyObject_HasAttrString", (void *, const char *))(current, "_inheriting"));
}

/* A program's own os._exit may be its way out of a hung driver, and must stay so. The kerntime module wraps it too. */
static bool is_called_by_multiprocessing(void)
{
    void *caller = KT_PYTHON_FUNCTION(void *, "PyEval_GetGlobals", (void))();
    return caller && (caller == globals_of("multiprocessing.popen_fork") ||
                      caller == globals_of("multiprocessing.forkserver") || caller == globals_of("kerntime._endings"));
}

/* A driver's callbacks may need the GIL meanwhile. */
static void *exit_after_hooks(void *original, void *arguments, void *keywords)
{
    if (is_called_by_multiprocessing()) {
        void *thread = KT_PYTHON_FUNCTION(void *, "PyEval_SaveThread", (void))();
        kt_exit_hooks_run();
        KT_PYTHON_FUNCTION(void, "PyEval_RestoreThread", (void *))(thread);
    }
    return KT_PYTHON_FUNCTION(void *, "PyObject_Call", (void *, void *, void *))(original, arguments, keywords);
}

/* Runs on the main thread, with the GIL. It runs no Python code, which could swallow a KeyboardInterrupt. */
static int wrap_exit(void *unused)
{
    (void)unused;
    static method wrapping = {"_exit", exit_after_hooks, METH_VARARGS_AND_KEYWORDS, NULL};
    void *os = is_worker() ? globals_of("os") : NULL;
    void *original = item_of(os, "_exit");
    void *wrapper = original ? KT_PYTHON_FUNCTION(void *, "PyCFunction_NewEx",
                                                  (method *, void *, void *))(&wrapping, original, NULL)
                             : NULL;
    if (wrapper)
        KT_PYTHON_FUNCTION(int, "PyDict_SetItemString", (void *, const char *, void *))(os, "_exit", wrapper);
    KT_PYTHON_FUNCTION(void, "Py_DecRef", (void *))(wrapper);
    KT_PYTHON_FUNCTION(void, "PyErr_Clear", (void))();
    return 0;
}

void kt_watch_worker_exit(void)
{
    if (kt_cpython_find(&(kt_cpython){0}) == KT_OK && KT_PYTHON_FUNCTION(int, "Py_IsInitialized", (void))())
        KT_PYTHON_FUNCTION(int, "Py_AddPendingCall", (int (*)(void *), void *))(wrap_exit, NULL);
}
