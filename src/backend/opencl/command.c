#include "backend/opencl/command.h"

/* Two crystals part by less than this, in parts of a million, which says how fast a calibration goes stale. */
#define DRIFT_PPM 100

/* No command runs for a month, but the difference of a real time and a stray one may well say so. */
#define LONGEST_COMMAND_NS (30 * 86400 * (uint64_t)KT_SECOND)

/* The host stamps a submission and the device a start, and their clocks may disagree by this much. */
#define SUBMIT_SKEW_NS (1000 * (uint64_t)KT_MICROSECOND)

static cl_int execution_status(const kt_cl_driver *driver, cl_event event)
{
    cl_int status = CL_COMPLETE;
    cl_int error = driver->clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return error == CL_SUCCESS ? status : error;
}

bool kt_cl_has_finished(const kt_cl_driver *driver, cl_event event)
{
    return execution_status(driver, event) <= CL_COMPLETE;
}

static cl_int read_time(const kt_cl_driver *driver, cl_event event, cl_profiling_info which, uint64_t *time)
{
    cl_ulong value = 0; /* a driver may report success and leave it untouched */
    cl_int error = driver->clGetEventProfilingInfo(event, which, sizeof value, &value, NULL);
    *time = value;
    return error;
}

kt_cl_times kt_cl_read_times(const kt_cl_driver *driver, cl_event event)
{
    if (execution_status(driver, event) != CL_COMPLETE)
        return (kt_cl_times){.timing = KT_TIMING_INVALID, .reason = "the command failed"};
    kt_cl_times times = {.timing = KT_TIMING_VALID};
    if (read_time(driver, event, CL_PROFILING_COMMAND_START, &times.start) != CL_SUCCESS ||
        read_time(driver, event, CL_PROFILING_COMMAND_END, &times.end) != CL_SUCCESS)
        return (kt_cl_times){.timing = KT_TIMING_DROPPED, .reason = "the driver has no times for the command"};
    if (!times.start || times.end < times.start || times.end - times.start > LONGEST_COMMAND_NS)
        return (kt_cl_times){.timing = KT_TIMING_INVALID, .reason = "its timestamps are zero, reversed or stray"};

    uint64_t submitted;
    read_time(driver, event, CL_PROFILING_COMMAND_SUBMIT, &submitted);
    if (submitted > times.start && submitted - times.start > SUBMIT_SKEW_NS)
        return (kt_cl_times){.timing = KT_TIMING_INVALID, .reason = "it starts before it was submitted"};
    return times;
}

bool kt_cl_calibrate(kt_gpu_clock *clock, kt_cl_calibrator *calibrator, const kt_cl_driver *driver,
                     const kt_cl_command *command, const kt_cl_times *times, int64_t now_ns)
{
    if (!command->after_ns)
        return false;
    uint64_t queued;
    read_time(driver, command->event, CL_PROFILING_COMMAND_QUEUED, &queued);
    if (!queued || times->start - KT_MIN(queued, times->start) > LONGEST_COMMAND_NS) {
        bool is_first = !clock->is_set;
        if (is_first || clock->is_estimated)
            kt_gpu_clock_bound(clock, times->start, 64, command->before_ns, now_ns);
        return is_first;
    }
    queued = KT_MIN(queued, times->start);

    /* The earliest time that it can mean is taken, so that no command comes out before its call or after its wait. */
    int64_t slack_ns = command->after_ns - command->before_ns;
    if (command->is_blocking)
        slack_ns = KT_MAX(slack_ns - (int64_t)(times->end - queued), 0);
    kt_calibration sample = {queued, command->before_ns, slack_ns + calibrator->resolution_ns};

    int64_t doubt_ns = clock->error_ns + KT_MAX(sample.host_ns - calibrator->calibrated_ns, 0) / 1000000 * DRIFT_PPM;
    int64_t late_ns = kt_gpu_clock_to_host(clock, queued, 64, sample.host_ns) - sample.host_ns;
    bool is_news = !clock->is_set || clock->is_estimated || 2 * sample.error_ns < doubt_ns || -late_ns > doubt_ns ||
                   late_ns > sample.error_ns;
    if (is_news) {
        kt_gpu_clock_calibrate(clock, sample);
        calibrator->calibrated_ns = sample.host_ns;
        late_ns = kt_gpu_clock_to_host(clock, queued, 64, sample.host_ns) - sample.host_ns;
    }
    if (late_ns < -calibrator->resolution_ns)
        clock->anchor.host_ns -= late_ns + calibrator->resolution_ns;
    return is_news;
}
