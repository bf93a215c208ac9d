/* CUPTI serves one tool in a process. This names the conflict when a second one is refused, which CUPTI tells to that
 * tool alone. */
#ifndef KT_INJECT_CUDA_RIVALS_H
#define KT_INJECT_CUDA_RIVALS_H

/* Once, after we have subscribed. */
void rivals_watch(void);

#endif
