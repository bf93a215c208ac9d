/* study FOLDER: runs an image kernel at several resolutions against its CPU reference, and writes what it found. */
#include "filter.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

static const struct {
    const char *label;
    VkExtent2D size;
} scenarios[] = {{"odd thumbnail", {161, 91}},
                 {"360p", {640, 360}},
                 {"720p", {1280, 720}},
                 {"1080p", {1920, 1080}},
                 {"4K", {3840, 2160}}};

#define SCENARIO_COUNT (sizeof scenarios / sizeof *scenarios)

static kt_scenario_desc describe(size_t index)
{
    return KT_DESC(kt_scenario_desc, .label = scenarios[index].label, .width = scenarios[index].size.width,
                   .height = scenarios[index].size.height);
}

static bool has_device(void)
{
    VkInstance instance;
    if (vkCreateInstance(&(VkInstanceCreateInfo){.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO}, NULL, &instance))
        return false;
    uint32_t count = 0;
    bool is_listed = vkEnumeratePhysicalDevices(instance, &count, NULL) == VK_SUCCESS;
    vkDestroyInstance(instance, NULL);
    return is_listed && count;
}

static void run_scenarios(kt_study *study)
{
    static const kt_candidate group = {{32, 4, 1}, NULL};
    app app;
    app_open(&app, &(app_options){0});
    kt_runner *runner = filter_create_runner(&app);
    for (size_t i = 0; i < SCENARIO_COUNT; i++) {
        filter filter;
        filter_open(&filter, &app, scenarios[i].size, &group, 1);
        kt_scenario_desc scenario = describe(i);
        kt_bench_desc bench = filter_bench(&filter);
        bench.flushes_cache = true; /* or the small images would never leave it */
        bench.time_limit_ns = 300000000;
        require(kt_study_run(study, runner, &scenario, &bench));
        filter_close(&filter);
    }
    kt_runner_destroy(runner);
    app_close(&app);
}

static void save(const kt_study *study, kt_report_format format, const char *folder, const char *name)
{
    char path[2 * PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    require(kt_study_save(study, format, path));
}

int main(int count, char **arguments)
{
    if (count != 2 || arguments[1][0] == '-') {
        (void)fputs("usage: study FOLDER\n", stderr);
        return 2;
    }
    (void)mkdir(arguments[1], 0777); /* if this fails, saving says why */

    kt_study *study;
    require(kt_study_create(&KT_DESC(kt_study_desc, .kernel_name = "smooth_and_edges", .shader_language = "GLSL",
                                     .output_names = (const char *[]){"smooth", "edges", NULL}),
                            &study));
    if (has_device()) {
        run_scenarios(study);
    } else {
        for (size_t i = 0; i < SCENARIO_COUNT; i++) {
            kt_scenario_desc scenario = describe(i);
            require(kt_study_skip(study, &scenario, "No Vulkan driver has a device here."));
        }
    }
    save(study, KT_REPORT_JSON, arguments[1], "gpu_execution_metrics.json");
    save(study, KT_REPORT_MARKDOWN, arguments[1], "gpu_execution_report.md");
    require(kt_study_write(study, KT_REPORT_TEXT, stdout));
    kt_study_destroy(study);
    return EXIT_SUCCESS;
}
