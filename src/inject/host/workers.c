#include "inject/host/workers.h"

#include "base/os/process.h"
#include "inject/host/cpython.h"

#include <string.h>

#define METH_VARARGS_AND_KEYWORDS 3

/* PyMethodDef, of the stable ABI. */
typedef struct method {
    const char *name;
    void *(*function)(void *original, void *arguments, void *keywords);
    int flags;
    const char *documentation;
} method;

static struct {
    void (*save)(void);
    uint32_t generation;
} self;

static void release(void *object)
{
    KT_PYTHON(void, "Py_DecRef", (void *))(object);
}

/* Borrowed. Null if there is no such item, or no dictionary. */
static void *item_of(void *dictionary, const char *key)
{
    return dictionary ? KT_PYTHON(void *, "PyDict_GetItemString", (void *, const char *))(dictionary, key) : NULL;
}

static void *module_named(const char *name)
{
    return item_of(KT_PYTHON(void *, "PyImport_GetModuleDict", (void))(), name);
}

static void *globals_of(const char *module_name)
{
    void *module = module_named(module_name);
    return module ? KT_PYTHON(void *, "PyModule_GetDict", (void *))(module) : NULL;
}

/* To be released. Null if there is no such attribute, or no object. */
static void *attribute_of(void *object, const char *name)
{
    void *found = object ? KT_PYTHON(void *, "PyObject_GetAttrString", (void *, const char *))(object, name) : NULL;
    KT_PYTHON(void, "PyErr_Clear", (void))();
    return found;
}

/* The wrappers */

/* A driver's callbacks may need the GIL meanwhile. */
static void *call_after(void (*first)(void), void *original, void *arguments, void *keywords)
{
    if (first && self.generation == kt_fork_generation()) {
        void *thread = KT_PYTHON(void *, "PyEval_SaveThread", (void))();
        first();
        KT_PYTHON(void, "PyEval_RestoreThread", (void *))(thread);
    }
    return KT_PYTHON(void *, "PyObject_Call", (void *, void *, void *))(original, arguments, keywords);
}

/* A program's own os._exit may be its way out of a hung driver, and must stay so. The kerntime module wraps it too. */
static void *exit_after_hooks(void *original, void *arguments, void *keywords)
{
    void *caller = KT_PYTHON(void *, "PyEval_GetGlobals", (void))();
    bool has_returned = caller == globals_of("multiprocessing.popen_fork") ||
                        caller == globals_of("multiprocessing.forkserver") || caller == globals_of("kerntime._endings");
    return call_after(caller && has_returned ? kt_exit_hooks_run : NULL, original, arguments, keywords);
}

static void *send_after_saving(void *original, void *arguments, void *keywords)
{
    return call_after(self.save, original, arguments, keywords);
}

/* Putting them in place */

static void wrap(void *owner, method *wrapping, bool is_class)
{
    void *original = attribute_of(owner, wrapping->name);
    if (!original)
        return;
    void *function = KT_PYTHON(void *, "PyCFunction_NewEx", (method *, void *, void *))(wrapping, original, NULL);
    void *bindable = function && is_class ? KT_PYTHON(void *, "PyInstanceMethod_New", (void *))(function) : NULL;
    void *wrapper = is_class ? bindable : function;
    if (wrapper)
        KT_PYTHON(int, "PyObject_SetAttrString", (void *, const char *, void *))(owner, wrapping->name, wrapper);
    KT_PYTHON(void, "PyErr_Clear", (void))();
    release(bindable);
    release(function);
    release(original);
}

/* Runs on the main thread, with the GIL. It runs no Python code, which could swallow a KeyboardInterrupt. */
static int wrap_endings(void *unused)
{
    (void)unused;
    static method exiting = {"_exit", exit_after_hooks, METH_VARARGS_AND_KEYWORDS, NULL};
    static method sending = {"_send_bytes", send_after_saving, METH_VARARGS_AND_KEYWORDS, NULL};
    void *globals = globals_of("multiprocessing.process");
    void *process = item_of(globals, "_current_process");
    void *parent = item_of(globals, "_parent_process");
    void *importing = attribute_of(process, "_inheriting"); /* the main module; it does not know its parent yet */
    void *name = attribute_of(process, "_name");
    if (importing || (parent && parent != kt_python_object("_Py_NoneStruct"))) {
        wrap(module_named("os"), &exiting, false);
        const char *text = name ? KT_PYTHON(const char *, "PyUnicode_AsUTF8", (void *))(name) : NULL;
        if (text && strstr(text, "PoolWorker"))
            wrap(item_of(globals_of("multiprocessing.connection"), "Connection"), &sending, true);
    }
    KT_PYTHON(void, "PyErr_Clear", (void))();
    release(name);
    release(importing);
    return 0;
}

void kt_watch_python_worker(void (*save)(void))
{
    self.save = save;
    self.generation = kt_fork_generation();
    if (kt_cpython_find(&(kt_cpython){0}) == KT_OK && KT_PYTHON(int, "Py_IsInitialized", (void))())
        KT_PYTHON(int, "Py_AddPendingCall", (int (*)(void *), void *))(wrap_endings, NULL);
}
