#include "inject/host/cpython.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

/* tests/stacks checks each row against that version's interpreter. */
static const kt_cpython_layout layouts[] = {
    {10, {0, 24, 0}, {24, 32, 96, 352, 0}, {16, 40, 104, 112, 120, 0, 0, 28, 96, 88, 176}, {616, 0}, 24, 48, 72},
    {11, {56, 8, 0}, {48, 32, 56, 72, 69}, {56, 72, 112, 120, 136, 0, 168, 0, 0, 0, 184}, {648, 0}, 24, 48, 72},
    {12, {56, 0, 24}, {8, 0, 56, 72, 70}, {52, 68, 112, 120, 136, 92, 176, 0, 0, 0, 192}, {112, 0}, 24, 40, 56},
    {13, {0, 72, 32}, {8, 0, 56, 72, 70}, {52, 68, 112, 120, 136, 92, 184, 0, 0, 0, 200}, {80, 576}, 24, 40, 56},
    {14, {0, 72, 32}, {8, 0, 56, 80, 74}, {52, 68, 112, 120, 136, 92, 192, 0, 0, 0, 208}, {88, 656}, 32, 40, 56},
};

static size_t size_of(const char *name)
{
    void *symbol = NULL;
    return dladdr1(kt_python_object(name), &(Dl_info){0}, &symbol, RTLD_DL_SYMENT) && symbol
               ? ((ElfW(Sym) *)symbol)->st_size
               : 0;
}

/* The structs still change in alpha and beta releases. */
static const kt_cpython_layout *layout_of(const char *version)
{
    size_t length = strcspn(version, " ");
    if (strncmp(version, "3.", 2) != 0 || memchr(version, 'a', length) || memchr(version, 'b', length))
        return NULL;
    for (size_t i = 0; i < KT_COUNT(layouts) && sizeof(void *) == 8; i++)
        if (layouts[i].minor == strtol(version + 2, NULL, 10))
            return &layouts[i];
    return NULL;
}

kt_status kt_cpython_find(kt_cpython *python)
{
    const char *(*get_version)(void) = KT_PYTHON(const char *, "Py_GetVersion", (void));
    if (!get_version)
        return KT_NOT_READY;
    const char *version = get_version();
    const kt_cpython_layout *layout = layout_of(version);
    if (!layout)
        return kt_fail(KT_ERROR_UNSUPPORTED,
                       "this is Python %.*s, and kerntime reads the frames of CPython 3.%d to 3.%d",
                       (int)strcspn(version, " "), version, layouts[0].minor, layouts[KT_COUNT(layouts) - 1].minor);
    *python = (kt_cpython){
        .layout = layout,
        .code_type = (uintptr_t)kt_python_object("PyCode_Type"),
        .cell_type = (uintptr_t)kt_python_object("PyCell_Type"),
        .runtime = (uintptr_t)kt_python_object("_PyRuntime"),
        .runtime_size = size_of("_PyRuntime"),
        .gil_holder = KT_PYTHON(void *, "_PyThreadState_UncheckedGet", (void)),
        .own_thread = KT_PYTHON(void *, "PyGILState_GetThisThreadState", (void)),
        .is_finalizing = KT_PYTHON(int, layout->minor < 13 ? "_Py_IsFinalizing" : "Py_IsFinalizing", (void)),
    };
    void *const *type = kt_python_object("PyType_Type");
    if (!type || type[KT_PY_OBJECT_TYPE / sizeof *type] != type || !python->own_thread || !python->is_finalizing)
        return kt_fail(KT_ERROR_UNSUPPORTED,
                       "this build of Python 3.%d has a layout of its own, as a free-threaded one does", layout->minor);
    return KT_OK;
}

static void (*on_closing)(void *capsule);

/* Runs on the main thread, with the GIL. It gives atexit a capsule to hold, which atexit frees when it is done. */
static int register_capsule(void *unused)
{
    (void)unused;
    void (*release)(void *) = KT_PYTHON(void, "Py_DecRef", (void *));
    void *capsule =
        KT_PYTHON(void *, "PyCapsule_New", (void *, const char *, void (*)(void *)))(&on_closing, NULL, on_closing);
    void *module = capsule ? KT_PYTHON(void *, "PyImport_ImportModule", (const char *))("atexit") : NULL;
    if (module)
        release(KT_PYTHON(void *, "PyObject_CallMethod", (void *, const char *, const char *, ...))(
            module, "register", "OO", kt_python_object("PyBool_Type"), capsule));
    KT_PYTHON(void, "PyErr_Clear", (void))();
    release(module);
    release(capsule);
    if (!capsule)
        on_closing(NULL);
    return 0;
}

/* Shutdown runs the pending calls first, so the watch holds even if the main thread is blocked until then. */
bool kt_cpython_watch_shutdown(void (*closing)(void *capsule))
{
    on_closing = closing;
    return KT_PYTHON(int, "Py_AddPendingCall", (int (*)(void *), void *))(register_capsule, NULL) == 0;
}
