#include "cli/recording/recorders.h"

#include "base/os/format.h"
#include "base/os/library.h"
#include "base/os/process.h"
#include "cli/os/child.h"
#include "cli/os/files.h"
#include "cli/shell/terminal.h"
#include "trace/session.h"

#include <gnu/libc-version.h>
#include <strings.h>

#define AUDIT_LIBRARY "libkerntime_audit.so"
#define VULKAN_LAYER "VK_LAYER_KERNTIME_profiler"

/* 1.3.234. Older loaders, such as Ubuntu 22.04's, may not know VK_ADD_LAYER_PATH. */
#define RECENT_VULKAN_LOADER (UINT32_C(1) << 22 | 3 << 12 | 234)

typedef enum list_end {
    FRONT,
    BACK
} list_end;

typedef struct recorder_file {
    const char *path, *folder, *name;
} recorder_file;

static bool list_has(const char *list, const char *item)
{
    size_t length = strlen(item);
    for (const char *at = list; (at = strstr(at, item)); at++)
        if ((at == list || at[-1] == ':') && (!at[length] || at[length] == ':'))
            return true;
    return false;
}

/* For a variable whose items are separated by colons. */
static kt_status add_to_list(const char *variable, const char *item, list_end end)
{
    const char *list = kt_environment(variable);
    if (!list)
        return cli_set_environment(variable, item);
    if (list_has(list, item))
        return KT_OK;
    kt_buffer longer = {0};
    kt_print(&longer, "%s:%s", end == FRONT ? item : list, end == FRONT ? list : item);
    kt_status status = kt_buffer_finish(&longer);
    if (status == KT_OK)
        status = cli_set_environment(variable, kt_buffer_text(&longer));
    kt_buffer_free(&longer);
    return status;
}

static bool has_old_vulkan_loader(void)
{
    typedef int32_t enumerate_version(uint32_t *);
    void *loader = kt_library_load("libvulkan.so.1");
    if (!loader)
        return false;
    enumerate_version *enumerate = (enumerate_version *)kt_library_function(loader, "vkEnumerateInstanceVersion");
    uint32_t version = 0;
    return !enumerate || enumerate(&version) != 0 || version < RECENT_VULKAN_LOADER;
}

/* VK_LAYER_PATH replaces the loader's own search, so this spells that search out. */
static kt_status add_usual_layer_folders(void)
{
    static const struct {
        const char *variable, *fallback, *suffix;
    } roots[] = {
        {"VK_ADD_LAYER_PATH", "", ""},
        {"XDG_CONFIG_HOME", "", "/vulkan/explicit_layer.d"},
        {"HOME", "", "/.config/vulkan/explicit_layer.d"},
        {"XDG_CONFIG_DIRS", "/etc/xdg", "/vulkan/explicit_layer.d"},
        {NULL, "/etc", "/vulkan/explicit_layer.d"},
        {"XDG_DATA_HOME", "", "/vulkan/explicit_layer.d"},
        {"HOME", "", "/.local/share/vulkan/explicit_layer.d"},
        {"XDG_DATA_DIRS", "/usr/local/share:/usr/share", "/vulkan/explicit_layer.d"},
    };
    for (size_t i = 0; i < KT_COUNT(roots); i++) {
        const char *next = roots[i].variable ? kt_environment(roots[i].variable) : NULL;
        for (next = next ? next : roots[i].fallback; *next; next += strspn(next, ":")) {
            int length = (int)strcspn(next, ":");
            char folder[KT_PATH_SIZE];
            kt_format(folder, sizeof folder, "%.*s%s", length, next, roots[i].suffix);
            if (kt_is_folder(folder))
                KT_TRY(add_to_list("VK_LAYER_PATH", folder, BACK));
            next += length;
        }
    }
    return KT_OK;
}

/* The first layer is nearest the program. Some loaders go by the order of the folders and not of the names. */
static kt_status inject_vulkan(recorder_file file)
{
    KT_TRY(add_to_list("VK_INSTANCE_LAYERS", VULKAN_LAYER, FRONT));
    if (!kt_environment("VK_LAYER_PATH")) {
        if (!has_old_vulkan_loader())
            return add_to_list("VK_ADD_LAYER_PATH", file.folder, FRONT);
        KT_TRY(add_usual_layer_folders());
    }
    return add_to_list("VK_LAYER_PATH", file.folder, FRONT);
}

static kt_status inject_alone(const char *variable, recorder_file file, const char *loss)
{
    const char *other = kt_environment(variable);
    if (!other || strstr(other, file.name))
        return cli_set_environment(variable, file.path);
    cli_warn("%s names %s, and only one tool can have it, so %s will not be recorded", variable, other, loss);
    return KT_OK;
}

static kt_status inject_cuda(recorder_file file)
{
    KT_TRY(inject_alone("CUDA_INJECTION64_PATH", file, "CUDA work"));
    return inject_alone("NVTX_INJECTION64_PATH", file, "NVTX ranges");
}

/* Has the audit library hook an API's own library. The file is beside the recorder's. */
static kt_status redirect(const char *api, recorder_file file)
{
    const char *others = kt_environment(KT_REDIRECT_VARIABLE);
    char text[KT_PATH_SIZE];
    if (!others || !strstr(others, api)) {
        kt_format(text, sizeof text, "%s%s%s", others ? others : "", others ? "," : "", api);
        KT_TRY(cli_set_environment(KT_REDIRECT_VARIABLE, text));
    }
    const char *auditors = kt_environment("LD_AUDIT");
    kt_format(text, sizeof text, "%s/" AUDIT_LIBRARY, file.folder);
    return auditors && strstr(auditors, AUDIT_LIBRARY) ? KT_OK : add_to_list("LD_AUDIT", text, BACK);
}

/* Until 2.35, an audit library slowed every call between libraries, by more than CUPTI slows a launch to count it. */
static bool is_auditing_free(void)
{
    return strverscmp(gnu_get_libc_version(), "2.35") >= 0;
}

/* ocl-icd cuts the variable at its first colon in place, so only the first layer reaches a program's children. */
static kt_status inject_opencl(recorder_file file)
{
    KT_TRY(add_to_list("OPENCL_LAYERS", file.path, FRONT));
    return redirect("opencl", file);
}

static kt_status inject_opengl(recorder_file file)
{
    return redirect("opengl", file);
}

static const struct {
    const char *name, *file;
    kt_status (*inject)(recorder_file file);
} recorders[CLI_RECORDER_COUNT] = {
    [CLI_RECORDER_VULKAN] = {"Vulkan", "libkerntime_vulkan.so", inject_vulkan},
    [CLI_RECORDER_CUDA] = {"CUDA", "libkerntime_cuda.so", inject_cuda},
    [CLI_RECORDER_OPENCL] = {"OpenCL", "libkerntime_opencl.so", inject_opencl},
    [CLI_RECORDER_OPENGL] = {"OpenGL", "libkerntime_opengl.so", inject_opengl},
};

const char *cli_recorder_name(cli_recorder recorder)
{
    return recorders[recorder].name;
}

static kt_status parse_apis(const char *list, bool is_chosen[CLI_RECORDER_COUNT])
{
    for (const char *item = list;; item++) {
        size_t length = strcspn(item, ",");
        cli_recorder recorder = 0;
        while (recorder < CLI_RECORDER_COUNT &&
               (strncasecmp(recorders[recorder].name, item, length) != 0 || recorders[recorder].name[length]))
            recorder++;
        if (recorder == CLI_RECORDER_COUNT)
            return kt_fail(KT_ERROR_ARGUMENT, "--api: '%.*s' is not one of vulkan, cuda, opencl and opengl",
                           (int)length, item);
        is_chosen[recorder] = true;
        item += length;
        if (!*item)
            return KT_OK;
    }
}

static kt_status find_folder(char folder[KT_PATH_SIZE])
{
    char installation[KT_PATH_SIZE];
    KT_TRY(cli_find_self(installation));
    char *slash;
    for (int level = 0; level < 2 && (slash = strrchr(installation, '/')); level++)
        *slash = '\0';
    kt_format(folder, KT_PATH_SIZE, "%s/lib/kerntime", installation);
    char in_wheel[KT_PATH_SIZE]; /* not in lib, which `pip install --target` leaves out */
    kt_format(in_wheel, sizeof in_wheel, "%s/libexec/kerntime", installation);
    if (kt_is_folder(in_wheel))
        memcpy(folder, in_wheel, sizeof in_wheel);
    return KT_OK;
}

bool cli_find_recorder(cli_recorder recorder, char path[KT_PATH_SIZE])
{
    char folder[KT_PATH_SIZE] = "";
    bool has_folder = find_folder(folder) == KT_OK;
    kt_format(path, KT_PATH_SIZE, "%s/%s", folder, recorders[recorder].file);
    return has_folder && cli_examine_file(path).is_regular;
}

kt_status cli_inject_recorders(const char *apis, bool watches_pace)
{
    bool is_chosen[CLI_RECORDER_COUNT] = {0};
    if (apis)
        KT_TRY(parse_apis(apis, is_chosen));
    char folder[KT_PATH_SIZE];
    KT_TRY(find_folder(folder));
    if (strpbrk(folder, ":;"))
        return kt_fail(KT_ERROR_UNSUPPORTED,
                       "no loader can be pointed at %s, as they split paths at : and ; so move it", folder);
    for (cli_recorder recorder = 0; recorder < CLI_RECORDER_COUNT; recorder++) {
        char path[KT_PATH_SIZE];
        if (apis && !is_chosen[recorder])
            continue;
        recorder_file file = {path, folder, recorders[recorder].file};
        if (!cli_find_recorder(recorder, path)) {
            if (apis)
                return kt_fail(KT_ERROR_UNSUPPORTED, "--api: this build has no %s recorder", recorders[recorder].name);
            continue;
        }
        KT_TRY(recorders[recorder].inject(file));
        if (recorder == CLI_RECORDER_CUDA && watches_pace && is_auditing_free())
            KT_TRY(redirect("cuda", file));
    }
    return KT_OK;
}
