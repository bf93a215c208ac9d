/* Another profiler, linked to CUPTI as PyTorch's is. */
#include "fake/fake.h"

__attribute__((visibility("default"))) CUptiResult rival_subscribe(void);

CUptiResult rival_subscribe(void)
{
    CUpti_SubscriberHandle subscriber = NULL;
    return cuptiSubscribe(&subscriber, NULL, NULL);
}
