/* Walks a thread's Python frames. It takes no lock, calls nothing in Python and allocates nothing.
 * A thread is given by the address of its PyThreadState. */
#ifndef KT_INJECT_HOST_PYTHON_FRAMES_H
#define KT_INJECT_HOST_PYTHON_FRAMES_H

#include "inject/host/python_reader.h"

/* Of a deeper stack, the innermost frames are kept. */
#define KT_PYTHON_DEPTH_LIMIT 1024

typedef struct kt_python_frame {
    uint64_t key; /* a hash of the rest, which also tells the code from other code that once had its address */
    uintptr_t code;
    uintptr_t type;  /* in a function called `forward`, of its first argument; or else 0 */
    uint32_t offset; /* of the instruction, in bytes */
} kt_python_frame;

/* Fills in the frames, innermost first, and returns how many. 0 if they changed so that they could not be read. */
size_t kt_python_walk(kt_python_reader reader, uintptr_t thread, kt_python_frame *frames, size_t limit);

/* kt_hash_mix of the seed and each key in turn, for the calling thread's frames. */
uint64_t kt_python_hash(const kt_cpython *python, uintptr_t thread, uint64_t seed);

#endif
