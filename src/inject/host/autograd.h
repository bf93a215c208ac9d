/* PyTorch runs a backward pass on threads of its own, while the thread that asked for it waits. */
#ifndef KT_INJECT_HOST_AUTOGRAD_H
#define KT_INJECT_HOST_AUTOGRAD_H

#include "inject/host/cpython.h"

bool kt_is_autograd_thread(void);

/* On one of those threads, the stack of the one that waits. 0 on any other, or if several wait in different places. */
uint32_t kt_autograd_caller(const kt_cpython *python, uintptr_t own_thread);

#endif
