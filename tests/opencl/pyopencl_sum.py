"""Adds two vectors five times with PyOpenCL."""

import numpy
import pyopencl

context = pyopencl.create_some_context(interactive=False)
queue = pyopencl.CommandQueue(context)
source = """kernel void add(global int *sums, global const int *terms) {
    sums[get_global_id(0)] += terms[get_global_id(0)];
}"""
add = pyopencl.Program(context, source).build().add
values = numpy.arange(1024, dtype=numpy.int32)
sums, terms = (pyopencl.Buffer(context, pyopencl.mem_flags.COPY_HOST_PTR, hostbuf=values) for _ in range(2))
for _ in range(5):
    add(queue, values.shape, (64,), sums, terms)
pyopencl.enqueue_copy(queue, values, sums)
print(values.sum(), queue.properties)
