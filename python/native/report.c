#include "native.h"

#include <kerntime/import.h>

static kt_status render(const kt_import_desc *input, const kt_report_desc *desc, kt_report_format format, char **chosen,
                        char **text)
{
    kt_report *report = NULL;
    kt_status status = kt_report_import(input, desc, &report);
    if (status == KT_OK)
        status = kt_report_to_string(report, format, chosen);
    if (status == KT_OK)
        status = kt_report_to_string(report, KT_REPORT_TEXT, text);
    kt_report_destroy(report);
    return status;
}

static PyObject *raise_failure(kt_status status)
{
    if (status == KT_ERROR_MEMORY)
        return PyErr_NoMemory();
    return PyErr_Format(status == KT_ERROR_IO ? PyExc_OSError : PyExc_ValueError, "%s", kt_last_error());
}

static PyObject *report(const kt_import_desc *input, const kt_report_desc *desc, kt_report_format format)
{
    char *chosen = NULL, *text = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    kt_status status = render(input, desc, format, &chosen, &text);
    PyEval_RestoreThread(thread);
    PyObject *result = status == KT_OK ? Py_BuildValue("yy", chosen, text) : raise_failure(status);
    free(chosen);
    free(text);
    return result;
}

PyObject *native_report(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *names;
    long long from_ns, to_ns, budget_ns, frame;
    int scopes_on, is_full, wants_page;
    kt_report_desc desc = {.size = sizeof desc};
    if (!PyArg_ParseTuple(arguments, "O!LLzzLzzLiddpp:report", &PyTuple_Type, &names, &from_ns, &to_ns, &desc.within,
                          &desc.filter, &budget_ns, &desc.step, &desc.title, &frame, &scopes_on,
                          &desc.peak_bytes_per_second, &desc.peak_operations_per_second, &is_full, &wants_page))
        return NULL;
    desc.from_ns = from_ns;
    desc.to_ns = to_ns;
    desc.budget_ns = budget_ns;
    desc.has_frame = frame >= 0;
    desc.frame = frame >= 0 ? (uint64_t)frame : 0;
    desc.is_full = is_full;

    size_t count = (size_t)PyTuple_Size(names);
    const char **paths = PyMem_Malloc(count * sizeof *paths);
    if (!paths)
        return PyErr_NoMemory();
    size_t known = 0;
    while (known < count && PyArg_Parse(PyTuple_GetItem(names, (Py_ssize_t)known), "y", &paths[known]))
        known++;
    PyObject *texts = known == count ? report(&KT_DESC(kt_import_desc, .paths = paths, .path_count = count,
                                                       .scopes_on = (kt_scopes_on)scopes_on),
                                              &desc, wants_page ? KT_REPORT_HTML : KT_REPORT_JSON)
                                     : NULL;
    PyMem_Free(paths);
    return texts;
}
