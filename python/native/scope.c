/* kerntime.scope. The library's scopes nest strictly on one thread, and Python's need not: a generator or a task can
 * leave a block out of turn, or on another thread. So each thread keeps a list of the blocks that it is in. */
#include "site.h"

#include "core/recorder.h"

#ifndef METH_FASTCALL
#define METH_FASTCALL 0x80 /* the same in 3.9, whose limited API does not name it yet */
#endif

typedef struct scope {
    PyObject base;
    PyObject *name, *utf8;
    native_site *site;
    const char *label;  /* in `utf8` */
    size_t block_count; /* entered and not left, on all threads */
} scope;

typedef struct block {
    scope *scope;   /* a reference */
    PyObject *task; /* a reference to the asyncio task that entered it, or to None */
    kt_scope handle;
    uint32_t generation; /* of the profiler that began it */
    struct block *outer;
} block;

static _Thread_local block *innermost;

static void begin(block *block, kt_profiler *profiler)
{
    kt_recorder *recorder = kt_recorder_if_on_(profiler);
    block->handle = (kt_scope){0};
    if (recorder) {
        kt_scope_label label = {block->scope->label, .line = native_site_stack(block->scope->site, profiler)};
        block->handle = kt_begin_host_scope(recorder, &label);
    }
    block->generation = native_generation();
}

static bool is_recording(const block *block)
{
    return block->handle.recorder && block->generation == native_generation();
}

static void end(const block *block)
{
    if (is_recording(block))
        kt_end(block->handle);
}

static bool push(PyObject *self, PyObject *task, kt_profiler *profiler)
{
    block *entered = PyMem_Malloc(sizeof *entered);
    if (!entered)
        return false;
    *entered = (block){.scope = (scope *)native_share(self), .task = native_share(task), .outer = innermost};
    innermost = entered;
    begin(entered, profiler);
    return true;
}

static void pop(void)
{
    block left = *innermost;
    PyMem_Free(innermost);
    innermost = left.outer;
    Py_DECREF(left.scope);
    Py_DECREF(left.task);
}

/* The innermost block gets no time, and is counted as invalid. */
static void give_up(void)
{
    if (is_recording(innermost))
        kt_recorder_abandon(innermost->handle.recorder, (uint32_t)(innermost->handle.id >> 32), false);
}

/* A block that was left on another thread has no end on this one. */
static void give_up_strays(void)
{
    while (innermost && !innermost->scope->block_count) {
        give_up();
        pop();
    }
}

static block *find_block(const PyObject *self)
{
    block *found = innermost;
    while (found && &found->scope->base != self)
        found = found->outer;
    return found;
}

/* The blocks that were entered since belong to other generators. They are cut here, and go on outside this one. */
static void leave_out_of_turn(const block *leaving, kt_profiler *profiler)
{
    block *others = NULL;
    while (innermost != leaving) {
        block *other = innermost;
        end(other);
        innermost = other->outer;
        other->outer = others;
        others = other;
        give_up_strays();
    }
    end(leaving);
    pop();
    while (others) {
        block *other = others;
        others = other->outer;
        other->outer = innermost;
        innermost = other;
        begin(other, profiler);
    }
}

static PyObject *enter(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    kt_profiler *profiler;
    if (!native_get_profiler(&profiler))
        return NULL;
    if (!profiler)
        return native_share(Py_None);
    PyObject *task = native_watch_task();
    if (!task)
        return NULL;
    give_up_strays();
    bool is_entered = push(self, task, profiler);
    Py_DECREF(task);
    ((scope *)self)->block_count += is_entered;
    return is_entered ? native_share(Py_None) : PyErr_NoMemory();
}

static PyObject *leave(PyObject *self, PyObject *const *Py_UNUSED(exception), Py_ssize_t Py_UNUSED(count))
{
    scope *own = (scope *)self;
    if (!own->block_count)
        return native_share(Py_None);
    give_up_strays();
    const block *leaving = find_block(self);
    if (KT_LIKELY(leaving && leaving == innermost)) {
        end(leaving);
        pop();
    } else if (leaving) {
        leave_out_of_turn(leaving, is_recording(innermost) ? innermost->handle.recorder->profiler : NULL);
    }
    own->block_count--;
    if (!innermost)
        native_note_outermost_end();
    return native_share(Py_None);
}

PyObject *native_suspend(PyObject *Py_UNUSED(module), PyObject *self)
{
    PyObject *inside = PyList_New(0);
    give_up_strays();
    const block *outermost = find_block(self);
    for (bool is_done = !outermost; inside && !is_done; give_up_strays()) {
        is_done = innermost == outermost;
        if (!is_done && PyList_Append(inside, &innermost->scope->base) < 0)
            Py_CLEAR(inside);
        end(innermost);
        innermost->scope->block_count--;
        pop();
    }
    return inside;
}

PyObject *native_innermost_task(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    give_up_strays();
    return native_share(innermost ? innermost->task : Py_None);
}

/* The blocks still count as entered, so that resuming can tell which have been left meanwhile. */
PyObject *native_suspend_task(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *task;
    int is_timed;
    PyObject *scopes = PyArg_ParseTuple(arguments, "Op", &task, &is_timed) ? PyList_New(0) : NULL;
    for (; scopes && innermost && innermost->task == task; pop()) {
        if (is_timed)
            end(innermost);
        else
            give_up();
        if (PyList_Append(scopes, &innermost->scope->base) < 0)
            Py_CLEAR(scopes);
    }
    return scopes;
}

PyObject *native_resume_task(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *task, *scopes;
    kt_profiler *profiler;
    if (!PyArg_ParseTuple(arguments, "OO!", &task, &PyList_Type, &scopes) || !native_get_profiler(&profiler))
        return NULL;
    for (Py_ssize_t i = PyList_Size(scopes); i--;) {
        PyObject *each = PyList_GetItem(scopes, i);
        if (((scope *)each)->block_count && !push(each, task, profiler))
            return PyErr_NoMemory();
    }
    return native_share(Py_None);
}

/* Takes over the site, which is null after a failure. */
static PyObject *create_at(PyTypeObject *type, PyObject *name, native_site *site)
{
    PyObject *utf8 = site ? native_site_label(site, name) : NULL;
    scope *made = utf8 ? (scope *)PyType_GenericAlloc(type, 0) : NULL;
    if (!made) {
        Py_XDECREF(utf8);
        native_site_release(site);
        return NULL;
    }
    made->name = native_share(name);
    made->utf8 = utf8;
    made->site = site;
    made->label = PyBytes_AsString(utf8);
    return &made->base;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    bool has_keywords = keywords && PyDict_Size(keywords);
    PyObject *name = !has_keywords && PyTuple_Size(arguments) == 1 ? PyTuple_GetItem(arguments, 0) : NULL;
    if (!name || !PyUnicode_Check(name))
        return PyErr_Format(PyExc_TypeError, "scope() takes one argument, a name: kerntime.scope(\"name\")");
    return create_at(type, name, native_site_here());
}

static PyObject *copy(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const scope *own = (scope *)self;
    own->site->references++;
    return create_at(Py_TYPE(self), own->name, own->site);
}

PyObject *native_scope_at(PyObject *module, PyObject *arguments)
{
    PyObject *name, *file, *function;
    int line;
    PyObject *type = PyArg_ParseTuple(arguments, "USSi", &name, &file, &function, &line)
                         ? PyObject_GetAttrString(module, "scope")
                         : NULL;
    PyObject *made = type ? create_at((PyTypeObject *)type, name, native_site_at(file, function, line)) : NULL;
    Py_XDECREF(type);
    return made;
}

static void destroy(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    Py_DECREF(((scope *)self)->name);
    Py_DECREF(((scope *)self)->utf8);
    native_site_release(((scope *)self)->site);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *decorate(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    PyObject *function;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:scope", (char *[]){"", NULL}, &function))
        return NULL;
    PyObject *decorator = native_import("kerntime._decorator", "decorate");
    PyObject *decorated = decorator ? PyObject_CallFunctionObjArgs(decorator, self, function, NULL) : NULL;
    Py_XDECREF(decorator);
    return decorated;
}

static PyObject *represent(PyObject *self)
{
    return PyUnicode_FromFormat("kerntime.scope(%R)", ((scope *)self)->name);
}

/* Ray and Spark pickle a decorated function with what it closes over. */
static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const scope *own = (scope *)self;
    return Py_BuildValue("N(OOOi)", native_import("kerntime._native", "scope_at"), own->name, own->site->file,
                         own->site->function, own->site->line);
}

static PyMethodDef methods[] = {
    {"__enter__", enter, METH_NOARGS, NULL},
    {"__exit__", (PyCFunction)(void (*)(void))leave, METH_FASTCALL, NULL},
    {"__copy__", copy, METH_NOARGS, NULL},
    {"__reduce__", reduce, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc,
     "scope(name, /)\n--\n\nNames a block, or as a decorator a function, and the GPU work that it launches."},
    {Py_tp_new, create},
    {Py_tp_dealloc, destroy},
    {Py_tp_call, decorate},
    {Py_tp_repr, represent},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec native_scope_spec = {"kerntime.scope", sizeof(scope), 0, Py_TPFLAGS_DEFAULT, slots};
