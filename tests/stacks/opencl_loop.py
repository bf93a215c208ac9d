"""An OpenCL program that prepares each step's data while the device waits."""

import numpy
import pyopencl


def prepare():
    return numpy.float32(list(map(sum, [range(200)] * 4096)))  # host


context = pyopencl.create_some_context(interactive=False)
queue = pyopencl.CommandQueue(context)
source = "kernel void twice(global float *values) { values[get_global_id(0)] *= 2; }"
twice = pyopencl.Program(context, source).build().twice
buffer = pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, 4 * 4096)
for _ in range(12):
    pyopencl.enqueue_copy(queue, buffer, prepare())
    twice(queue, (4096,), None, buffer)  # launch
    queue.finish()
