/* The workers of Python's multiprocessing run no exit handler, and so would lose their last work. A forked one leaves
 * by os._exit, and a pool kills its workers as soon as it has their results. */
#ifndef KT_INJECT_HOST_WORKERS_H
#define KT_INJECT_HOST_WORKERS_H

/* In such a worker, has our exit hooks run as it returns, and in a pool's, `save` before each result is sent. That is
 * to write the work that has finished, and runs on the sending thread with no GIL.
 * It changes nothing in any other process, and does not wait for the GIL. Once in each process. */
void kt_watch_python_worker(void (*save)(void));

#endif
