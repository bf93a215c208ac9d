#include "inject/cuda/driver.h"

#include "base/os/format.h"
#include "base/os/library.h"
#include "base/os/process.h"
#include "base/os/search.h"

#include <stdlib.h>

#define OLDEST_DRIVER 11080
#define OLDEST_MAJOR 11 /* of which only the last, 11.8, will do */
#define NEWEST_MAJOR 13

driver_table driver;

/* Leaves in `missing` the name of a function that `library` lacks. */
#define LOAD(name)                                                              \
    driver.name = (__typeof__(driver.name))kt_library_function(library, #name); \
    missing = driver.name ? missing : #name;

static kt_status load_cuda(void)
{
    void *library = kt_library_load("libcuda.so.1");
    if (!library)
        return kt_fail(KT_ERROR_UNSUPPORTED, "there is no NVIDIA driver (%s)", kt_last_error());
    const char *missing = NULL;
    DRIVER_FUNCTIONS(LOAD)
    driver.cuda = library;
    if (missing || driver.cuDriverGetVersion(&driver.cuda_version) != CUDA_SUCCESS ||
        driver.cuda_version < OLDEST_DRIVER)
        return kt_fail(KT_ERROR_UNSUPPORTED, "the NVIDIA driver is too old: install one for CUDA 11.8 or later");
    CONTEXT_FUNCTIONS(LOAD)
    driver.can_watch_contexts = !missing;
    return KT_OK;
}

/* Versions were counted one by one until 13.0 became 130000. CUDA 11.8 and 12.0 both have 18. */
static uint32_t major_of(uint32_t version, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (version == 18)
        return strstr(slash ? slash : path, ".so.12") ? 12 : 11;
    return version >= 130000 ? version / 10000 : version > 18 ? 12 : 0;
}

static const char *suffix_of(int major)
{
    return major == 11 ? "11.8" : major == 12 ? "12" : "13";
}

/* The newest CUDA runtime among the loaded libraries, whose names wheels may add a hash to. 0 if there is none. */
static int find_runtime_major(const kt_buffer *loaded)
{
    int newest = 0;
    for (const char *path = NULL; (path = kt_next_path(loaded, path));) {
        const char *name = strrchr(path, '/') + 1;
        const char *version = strstr(name, ".so.");
        if (version && !strncmp(name, "libcudart", strlen("libcudart")))
            newest = KT_MAX(newest, (int)strtol(version + strlen(".so."), NULL, 10));
    }
    return newest;
}

static kt_status load_cupti(const char *path)
{
    void *library = kt_library_load(path);
    if (!library)
        return KT_ERROR_UNSUPPORTED;
    const char *missing = NULL;
    TRACING_FUNCTIONS(LOAD)
    if (missing)
        return kt_fail(KT_ERROR_UNSUPPORTED, "%s has no %s", path, missing);

    uint32_t version = 0;
    driver.cuptiGetVersion(&version);
    uint32_t major = major_of(version, path);
    if (major < OLDEST_MAJOR || major > NEWEST_MAJOR)
        return kt_fail(KT_ERROR_UNSUPPORTED, "%s is not of CUDA 11.8, 12 or 13", path);
    if (major > (uint32_t)driver.cuda_version / 1000)
        return kt_fail(KT_ERROR_UNSUPPORTED, "%s is newer than the NVIDIA driver", path);
    if (major == OLDEST_MAJOR && driver.runtime_major > OLDEST_MAJOR)
        return kt_fail(KT_ERROR_UNSUPPORTED, "%s would crash a program of CUDA %d", path, driver.runtime_major);

    SAMPLING_FUNCTIONS(LOAD)
    driver.can_sample = !missing;
    GUEST_FUNCTIONS(LOAD)
    driver.cupti = library;
    kt_format(driver.cupti_path, sizeof driver.cupti_path, "%s", path);
    if (major == 11)
        kt_format(driver.cupti_name, sizeof driver.cupti_name, "CUPTI 11.8");
    else if (major == 12)
        kt_format(driver.cupti_name, sizeof driver.cupti_name, "CUPTI 12 (version %u)", version);
    else
        kt_format(driver.cupti_name, sizeof driver.cupti_name, "CUPTI %u.%u", major, version / 100 % 100);
    return KT_OK;
}

/* The path of a loaded library whose file name begins so, or null. */
static const char *find_loaded(const kt_buffer *loaded, const char *name)
{
    for (const char *path = NULL; (path = kt_next_path(loaded, path));)
        if (!strncmp(strrchr(path, '/') + 1, name, strlen(name)))
            return path;
    return NULL;
}

/* Adds what matches in a folder, whose path is the first `length` bytes of `folder` and is no pattern itself. */
static void look_in(kt_buffer *candidates, const char *folder, size_t length, const char *below, int major)
{
    kt_buffer pattern = {0};
    for (size_t i = 0; i < length; i++) {
        if (strchr("*?[\\", folder[i]))
            kt_put_char(&pattern, '\\');
        kt_put_char(&pattern, folder[i]);
    }
    kt_print(&pattern, "%s/libcupti.so.%s", below, suffix_of(major));
    if (pattern.size && folder[0] == '/')
        kt_list_matches(candidates, kt_buffer_text(&pattern));
    kt_buffer_free(&pattern);
}

static void look_in_installation(kt_buffer *candidates, const char *root, size_t length, int major)
{
    static const char *const places[] = {"/lib/python3*/site-packages/nvidia/*/lib", "/lib64", "/lib",
                                         "/extras/CUPTI/lib64"};
    for (size_t i = 0; i < KT_COUNT(places); i++)
        look_in(candidates, root, length, places[i], major);
}

/* What the program would load itself comes first, since a process can have only one library of a name. */
static void look_near_program(kt_buffer *candidates, const kt_buffer *loaded, int major)
{
    const char *previous = "";
    for (const char *path = NULL; (path = kt_next_path(loaded, path));) {
        const char *packages = strstr(path, "-packages/");
        size_t length = packages ? (size_t)(packages - path) + strlen("-packages") : 0;
        if (packages && strncmp(path, previous, length) != 0) {
            look_in(candidates, path, length, "/nvidia/*/lib", major);
            previous = path;
        }
    }
    const char *runtime = find_loaded(loaded, "libcudart.so");
    if (runtime)
        look_in(candidates, runtime, (size_t)(strrchr(runtime, '/') - runtime), "", major);
}

static void look_in_environment(kt_buffer *candidates, int major)
{
    static const char *const variables[] = {"VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"};
    for (size_t i = 0; i < KT_COUNT(variables); i++) {
        const char *root = kt_environment(variables[i]);
        if (root)
            look_in_installation(candidates, root, strlen(root), major);
    }
    kt_print(candidates, "libcupti.so.%s%c", suffix_of(major), 0);

    /* Each bin folder in PATH may be a toolkit's or a Python environment's. */
    for (const char *entry = kt_environment("PATH"); entry && *entry;) {
        size_t length = strcspn(entry, ":");
        if (length > 4 && !strncmp(entry + length - 4, "/bin", 4))
            look_in_installation(candidates, entry, length - 4, major);
        entry += length + (entry[length] == ':');
    }
    look_in(candidates, "/usr/local", strlen("/usr/local"), "/cuda*/lib64", major);
    look_in(candidates, "/usr/local", strlen("/usr/local"), "/cuda*/extras/CUPTI/lib64", major);
}

static kt_status search_for_cupti(const kt_buffer *loaded)
{
    int newest = KT_MIN(driver.cuda_version / 1000, NEWEST_MAJOR);
    kt_buffer candidates = {0};
    for (int major = newest; major > OLDEST_MAJOR; major--)
        look_near_program(&candidates, loaded, major);
    for (int major = newest; major > OLDEST_MAJOR; major--)
        look_in_environment(&candidates, major);
    /* This one may be left over from other packages, and crashes at a launch by a later runtime, even a static one. */
    if (newest == OLDEST_MAJOR || driver.runtime_major == OLDEST_MAJOR) {
        look_near_program(&candidates, loaded, OLDEST_MAJOR);
        look_in_environment(&candidates, OLDEST_MAJOR);
    }
    kt_status status = KT_ERROR_UNSUPPORTED;
    for (const char *path = NULL; (path = kt_next_path(&candidates, path));)
        if ((status = load_cupti(path)) == KT_OK)
            break;
    kt_buffer_free(&candidates);
    if (status == KT_OK)
        return KT_OK;
    return kt_fail(
        status,
        "no CUPTI was found for CUDA %d. Run `pip install nvidia-cuda-cupti%s`, or install the CUDA toolkit, or set "
        "KERNTIME_CUPTI to the path of libcupti.so.%s",
        newest,
        newest == 11   ? "-cu11"
        : newest == 12 ? "-cu12"
                       : "",
        suffix_of(newest));
}

/* The newest: PyTorch loads every one that it finds among the installed packages, and uses its own. */
static const char *find_loaded_cupti(const kt_buffer *loaded)
{
    for (int major = NEWEST_MAJOR; major >= OLDEST_MAJOR; major--) {
        char name[32];
        kt_format(name, sizeof name, "libcupti.so.%s", suffix_of(major));
        const char *path = find_loaded(loaded, name);
        if (path)
            return path;
    }
    return find_loaded(loaded, "libcupti");
}

static kt_status choose_cupti(const char *chosen, const kt_buffer *loaded)
{
    chosen = *chosen ? chosen : kt_environment("KERNTIME_CUPTI");
    if (chosen)
        return load_cupti(chosen) == KT_OK ? KT_OK : kt_fail(KT_ERROR_ARGUMENT, "KERNTIME_CUPTI: %s", kt_last_error());
    const char *present = find_loaded_cupti(loaded);
    return present && load_cupti(present) == KT_OK ? KT_OK : search_for_cupti(loaded);
}

kt_status driver_load(const char *chosen)
{
    KT_TRY(load_cuda());
    kt_buffer loaded = {0};
    kt_list_loaded_libraries(&loaded);
    driver.runtime_major = find_runtime_major(&loaded);
    kt_status status = choose_cupti(chosen, &loaded);
    kt_buffer_free(&loaded);
    return status;
}

bool driver_has_started(void)
{
    void *library = kt_library_loaded("libcuda.so.1");
    __typeof__(cuDeviceGet) *get = library ? (__typeof__(get))kt_library_function(library, "cuDeviceGet") : NULL;
    return get && get(&(CUdevice){0}, 0) == CUDA_SUCCESS;
}

const char *driver_result_name(CUptiResult result)
{
    const char *name = NULL;
    return driver.cuptiGetResultString(result, &name) == CUPTI_SUCCESS && name ? name : "an unknown CUPTI error";
}
