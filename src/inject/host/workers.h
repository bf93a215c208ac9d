/* A forked worker of Python's multiprocessing leaves by os._exit, which runs no exit handler, and so would lose its
 * last work. */
#ifndef KT_INJECT_HOST_WORKERS_H
#define KT_INJECT_HOST_WORKERS_H

/* In such a worker, has our exit hooks run as it returns. It changes nothing in any other process, and does not wait
 * for the GIL. Once in each process. */
void kt_watch_worker_exit(void);

#endif
