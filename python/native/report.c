#include "native.h"

#include <kerntime/import.h>

static kt_status report_as_json(const kt_import_desc *input, const kt_report_desc *desc, char **json)
{
    kt_report *report = NULL;
    kt_status status = kt_report_import(input, desc, &report);
    if (status == KT_OK)
        status = kt_report_to_string(report, KT_REPORT_JSON, json);
    kt_report_destroy(report);
    return status;
}

static PyObject *raise_failure(kt_status status)
{
    if (status == KT_ERROR_MEMORY)
        return PyErr_NoMemory();
    return PyErr_Format(status == KT_ERROR_IO ? PyExc_OSError : PyExc_ValueError, "%s", kt_last_error());
}

static PyObject *report(const kt_import_desc *input, const kt_report_desc *desc)
{
    char *json = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    kt_status status = report_as_json(input, desc, &json);
    PyEval_RestoreThread(thread);
    PyObject *result = status == KT_OK ? PyBytes_FromString(json) : raise_failure(status);
    free(json);
    return result;
}

PyObject *native_report(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *names;
    long long from_ns, to_ns, budget_ns;
    kt_report_desc desc = {.size = sizeof desc};
    if (!PyArg_ParseTuple(arguments, "O!LLzzLz:report", &PyTuple_Type, &names, &from_ns, &to_ns, &desc.within,
                          &desc.filter, &budget_ns, &desc.step))
        return NULL;
    desc.from_ns = from_ns;
    desc.to_ns = to_ns;
    desc.budget_ns = budget_ns;

    size_t count = (size_t)PyTuple_Size(names);
    const char **paths = PyMem_Malloc(count * sizeof *paths);
    if (!paths)
        return PyErr_NoMemory();
    size_t known = 0;
    while (known < count && PyArg_Parse(PyTuple_GetItem(names, (Py_ssize_t)known), "y", &paths[known]))
        known++;
    PyObject *json =
        known == count ? report(&KT_DESC(kt_import_desc, .paths = paths, .path_count = count), &desc) : NULL;
    PyMem_Free(paths);
    return json;
}
