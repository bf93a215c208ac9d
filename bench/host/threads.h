/* Times bursts of scopes on several threads at once, the same way for kerntime and for its peer. */
#ifndef KT_BENCH_HOST_THREADS_H
#define KT_BENCH_HOST_THREADS_H

#ifdef __cplusplus
extern "C" {
#endif

/* The median over bursts of the nanoseconds that one scope takes. Between bursts the threads rest, as between frames,
 * so that the profiler's own thread has a core even where there are only two. */
double time_bursts(void (*burst)(int count), int thread_count);

#ifdef __cplusplus
}
#endif

#endif
