#include "inject/cuda/rivals.h"

#include "inject/cuda/driver.h"
#include "inject/cuda/recorder.h"
#include "inject/cuda/redirect.h"

/* CUDA 13 added it. */
static CUptiResult (*real_subscribe_v2)(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *, void *);

static CUptiResult explained(CUptiResult result)
{
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED && recorder_is_live())
        recorder_warn(false, "Another profiler in this process, such as torch.profiler or jax.profiler, will see no "
                             "GPU work: CUPTI serves only one tool, and kerntime has it. Run that one by itself.");
    return result;
}

static CUptiResult CUPTIAPI subscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *user)
{
    return explained(driver.cuptiSubscribe(subscriber, callback, user));
}

static CUptiResult CUPTIAPI subscribe_v2(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *user,
                                         void *parameters)
{
    return explained(real_subscribe_v2(subscriber, callback, user, parameters));
}

void rivals_watch(void)
{
    redirect((kt_function)driver.cuptiSubscribe, (kt_function)subscribe);
    kt_function second_version = kt_library_function(driver.cupti, "cuptiSubscribe_v2");
    real_subscribe_v2 = (__typeof__(real_subscribe_v2))second_version;
    if (second_version)
        redirect(second_version, (kt_function)subscribe_v2);
}
