/* Asks NVML, where it is installed, why a card's clocks are held down. */
#ifndef KT_BACKEND_CUDA_THROTTLE_H
#define KT_BACKEND_CUDA_THROTTLE_H

typedef struct kt_cuda_throttle {
    void *card; /* null if NVML cannot tell */
    int (*get_reasons)(void *card, unsigned long long *reasons);
    int (*shut_down)(void);
} kt_cuda_throttle;

kt_cuda_throttle kt_cuda_throttle_open(const char *uuid);
void kt_cuda_throttle_close(const kt_cuda_throttle *throttle);

/* Null if they are not, or if it is unknown. Being idle, or locked by the user, is no reason. */
const char *kt_cuda_throttle_reason(const kt_cuda_throttle *throttle);

#endif
