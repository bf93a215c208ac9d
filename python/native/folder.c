/* The files of kerntime.record. Its temporary folder goes even if the interpreter is killed, as a notebook's often is.
 */
#include "native.h"

#include "base/os/format.h"
#include "base/os/temporary.h"
#include "trace/earlier.h"

PyObject *native_make_folder(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    kt_temporary_folder folder;
    if (kt_make_temporary_folder(&folder) != KT_OK)
        return PyErr_Format(PyExc_OSError, "%s", kt_last_error());
    return Py_BuildValue("yii", folder.path, folder.watcher, folder.lifeline);
}

PyObject *native_remove_folder(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    kt_temporary_folder folder;
    const char *path;
    if (!PyArg_ParseTuple(arguments, "yii", &path, &folder.watcher, &folder.lifeline))
        return NULL;
    kt_format(folder.path, sizeof folder.path, "%s", path);
    kt_remove_temporary_folder(&folder);
    return native_share(Py_None);
}

PyObject *native_mark_failed(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *path;
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    kt_mark_failed_run(path);
    return native_share(Py_None);
}
