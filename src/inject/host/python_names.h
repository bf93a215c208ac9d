/* Gives a Python frame its function, file, line and class. */
#ifndef KT_INJECT_HOST_PYTHON_NAMES_H
#define KT_INJECT_HOST_PYTHON_NAMES_H

#include "base/buffer.h"
#include "inject/host/python_frames.h"
#include "trace/stacks.h"

/* The text is in `room`, which it empties first. False if the code has gone, or memory runs out. */
bool kt_python_name(kt_python_reader reader, const kt_python_frame *frame, kt_buffer *room, kt_stack_frame *named);

#endif
