#include "site.h"

#include "core/profiler.h"

#define KNOWN_SITES 256

static native_site *known[KNOWN_SITES];

static PyObject *encode(PyObject *text)
{
    return PyUnicode_AsEncodedString(text, NULL, "backslashreplace");
}

static PyObject *encode_attribute(PyObject *object, const char *name)
{
    PyObject *text = PyObject_GetAttrString(object, name);
    PyObject *bytes = text ? encode(text) : NULL;
    Py_XDECREF(text);
    return bytes;
}

native_site *native_site_at(PyObject *file, PyObject *function, int line)
{
    native_site *site = PyMem_Malloc(sizeof *site);
    if (!site) {
        PyErr_NoMemory();
        return NULL;
    }
    *site =
        (native_site){.references = 1, .file = native_share(file), .function = native_share(function), .line = line};
    return site;
}

void native_site_release(native_site *site)
{
    if (!site || --site->references)
        return;
    PyObject *held[] = {site->code, site->file, site->function, site->name, site->label};
    PyMem_Free(site);
    for (size_t i = 0; i < KT_COUNT(held); i++)
        Py_XDECREF(held[i]);
}

static native_site *describe(PyFrameObject *frame, PyObject *code, long instruction)
{
    PyObject *file = encode_attribute(code, "co_filename");
    PyObject *function = file ? encode_attribute(code, "co_name") : NULL;
    native_site *site = function ? native_site_at(file, function, PyFrame_GetLineNumber(frame)) : NULL;
    Py_XDECREF(file);
    Py_XDECREF(function);
    if (site) {
        site->code = native_share(code);
        site->instruction = instruction;
    }
    return site;
}

static native_site *find(PyFrameObject *frame, PyObject *code, long instruction)
{
    native_site **place = &known[kt_hash_mix((uintptr_t)code, (uint64_t)instruction) % KNOWN_SITES];
    native_site *site = *place;
    if (KT_LIKELY(site && site->code == code && site->instruction == instruction)) {
        site->references++;
        return site;
    }
    if (!(site = describe(frame, code, instruction)))
        return NULL;
    native_site *replaced = *place;
    *place = site;
    site->references++;
    native_site_release(replaced);
    return site;
}

/* For a call from C with no Python under it. */
static native_site *nowhere(void)
{
    PyObject *nothing = PyBytes_FromString("");
    native_site *site = nothing ? native_site_at(nothing, nothing, 0) : NULL;
    Py_XDECREF(nothing);
    return site;
}

native_site *native_site_here(void)
{
    static PyObject *key;
    PyFrameObject *frame = PyEval_GetFrame();
    if (!frame)
        return nowhere();
    if (!key && !(key = PyUnicode_InternFromString("f_lasti")))
        return NULL;
    PyObject *number = PyObject_GetAttr((PyObject *)frame, key);
    if (!number)
        return NULL;
    PyObject *code = (PyObject *)PyFrame_GetCode(frame);
    native_site *site = find(frame, code, PyLong_AsLong(number));
    Py_DECREF(code);
    Py_DECREF(number);
    return site;
}

PyObject *native_site_label(native_site *site, PyObject *name)
{
    if (KT_LIKELY(name == site->name))
        return native_share(site->label);
    PyObject *label = encode(name);
    if (!label)
        return NULL;
    PyObject *replaced[] = {site->name, site->label};
    site->name = native_share(name);
    site->label = native_share(label);
    Py_XDECREF(replaced[0]);
    Py_XDECREF(replaced[1]);
    return label;
}

uint32_t native_site_stack(native_site *site, kt_profiler *profiler)
{
    if (KT_LIKELY(site->generation == native_generation()) || site->line <= 0)
        return site->stack;
    kt_stack_frame frame = {.file = PyBytes_AsString(site->file),
                            .function = PyBytes_AsString(site->function),
                            .line = (uint32_t)site->line};
    uint32_t stack = kt_stream_stack(profiler->stream, 0, &frame);
    site->stack = stack == KT_NONE ? 0 : stack;
    site->generation = native_generation();
    return site->stack;
}
