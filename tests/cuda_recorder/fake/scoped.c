/* Some of the functions of CUPTI 13.2 that take a subscriber. They cannot be mixed with the plain ones. */
#include "fake.h"

#define REFUSED(name)                                              \
    __attribute__((visibility("default"))) CUptiResult name(void); \
    CUptiResult name(void)                                         \
    {                                                              \
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;     \
    }

REFUSED(cuptiActivityRegisterCallbacks_v2)
REFUSED(cuptiActivityEnable_v2)
REFUSED(cuptiActivityDisable_v2)
