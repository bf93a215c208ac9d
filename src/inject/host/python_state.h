/* What a Python thread is doing that its frames do not show. For any thread but that one. */
#ifndef KT_INJECT_HOST_PYTHON_STATE_H
#define KT_INJECT_HOST_PYTHON_STATE_H

#include "inject/host/cpython.h"

bool kt_python_is_collecting(const kt_cpython *python, uintptr_t thread);

/* For the futex that a thread waits on. */
bool kt_python_is_gil(const kt_cpython *python, uintptr_t futex);

#endif
