#include "cli/recording/opencl_loader.h"

#include "base/hash.h"
#include "base/os/format.h"
#include "base/os/library.h"
#include "base/os/process.h"
#include "base/store.h"
#include "cli/os/binary.h"
#include "cli/os/files.h"
#include "cli/recording/recorders.h"

#include <inttypes.h>
#include <stdlib.h>

#define LOADER "libOpenCL.so.1"
#define LOADER_BEHIND "libkerntime_opencl_loader.so" /* what the front knows the real one by */
#define LARGEST_LOADER ((size_t)16 << 20)

/* OpenCL has no query for this, but a loader that reads the variable must hold its name. */
static bool lacks_layers(const char *loader)
{
    static const char variable[] = "OPENCL_LAYERS";
    kt_buffer file = {0};
    bool lacks = kt_read_file(loader, LARGEST_LOADER, &file) == KT_OK && file.size &&
                 !memmem(file.bytes, file.size, variable, sizeof variable - 1);
    kt_buffer_free(&file);
    return lacks;
}

static void path_beside(char path[KT_PATH_SIZE], const char *neighbour, const char *name)
{
    const char *slash = strrchr(neighbour, '/');
    kt_format(path, KT_PATH_SIZE, "%.*s/%s", slash ? (int)(slash - neighbour) : 0, neighbour, name);
}

/* The front offers the functions of OpenCL 3.0, so the loader behind it must have them. It leaves the rest to that
 * loader, and a linker that will not look there would end the program at the first of them. */
static bool find_front_for(const char *loader, char front[KT_PATH_SIZE])
{
    char layer[KT_PATH_SIZE];
    if (loader[0] != '/' || !cli_linker_follows_moved_symbols() || !cli_find_recorder(CLI_RECORDER_OPENCL, layer))
        return false;
    path_beside(front, layer, CLI_OPENCL_FRONT);
    void *library = kt_library_loaded(loader);
    return cli_examine_file(front).is_regular && library &&
           kt_library_function(library, "clCreateBufferWithProperties");
}

static bool add_link(const char *folder, const char *name, const char *target)
{
    char path[KT_PATH_SIZE];
    return kt_format(path, sizeof path, "%s/%s", folder, name) < sizeof path && cli_link_symbolically(target, path);
}

/* A job's other hosts may see the links but lack the loader, and the front cannot be loaded without it. So the way to
 * the front leads through the loader's folder, and there a program finds neither. */
static bool link_front(const char *folder, const char *loader, const char *front)
{
    char beside[KT_PATH_SIZE];
    char real[KT_PATH_SIZE];
    path_beside(beside, loader, ".");
    if (!realpath(beside, real))
        return false;
    kt_buffer way = {0};
    kt_print(&way, "%s", beside);
    for (const char *slash = real; (slash = strchr(slash, '/')); slash++)
        kt_print(&way, "/..");
    kt_print(&way, "%s", front);
    bool is_linked = kt_buffer_finish(&way) == KT_OK && add_link(folder, LOADER, kt_buffer_text(&way)) &&
                     add_link(folder, "libOpenCL.so", LOADER);
    kt_buffer_free(&way);
    return is_linked;
}

/* A child may outlive the session with the folder in its search path, so nobody else must be able to make it anew.
 * Where they could, as in /tmp, it goes into the user's cache, and stays there. */
static bool make_folder(const char *session, const char *loader, const char *front, char folder[KT_PATH_SIZE])
{
    char path[KT_PATH_SIZE];
    path_beside(path, session, ".");
    if (!cli_examine_file(path).is_shared) {
        kt_format(path, sizeof path, "%s/.opencl-", session);
        return cli_make_private_folder(path, folder) == KT_OK;
    }
    char name[32];
    kt_format(name, sizeof name, "opencl-%016" PRIx64, kt_hash_mix(kt_hash_text(loader), kt_hash_text(front)));
    if (kt_cache_path(name, folder) != KT_OK || folder[0] != '/')
        return false;
    kt_format(path, sizeof path, "%s/%s", folder, LOADER);
    return kt_make_folders_for(path, true) == KT_OK;
}

bool cli_make_opencl_front(const char *session, char folder[KT_PATH_SIZE])
{
    char loader[KT_PATH_SIZE];
    char front[KT_PATH_SIZE];
    bool is_front_in_place = kt_library_load(LOADER) && kt_library_loaded(LOADER_BEHIND); /* by an outer record */
    if (is_front_in_place || !cli_locate_library(LOADER, loader) || !lacks_layers(loader) ||
        !find_front_for(loader, front))
        return false;
    /* The dynamic linker would split the path at the first two, and expand the last. */
    return make_folder(session, loader, front, folder) && !strpbrk(folder, ":;$") &&
           add_link(folder, LOADER_BEHIND, loader) && link_front(folder, loader, front);
}

/* The system's own loader lies beside the C library. */
kt_status cli_check_opencl_loader(const char *path)
{
    if (!lacks_layers(path))
        return KT_OK;
    char libc[KT_PATH_SIZE] = "";
    char other[KT_PATH_SIZE];
    cli_locate_library("libc.so.6", libc);
    path_beside(other, libc, LOADER);
    bool has_other = cli_examine_file(other).is_regular && !lacks_layers(other);
    const char *drivers =
        kt_environment("OCL_ICD_FILENAMES")
            ? ", and with OCL_ICD_VENDORS set to your GPU's entry of OCL_ICD_FILENAMES, which that one may ignore"
            : "";
    return kt_fail(KT_ERROR_UNSUPPORTED, "the OpenCL loader %s has no layer support; %s LD_PRELOAD=%s%s", path,
                   has_other ? "record with" : "install ocl-icd 2.3 or later, and record with", other, drivers);
}

kt_status cli_check_usual_opencl_loader(void)
{
    char loader[KT_PATH_SIZE];
    char front[KT_PATH_SIZE];
    if (!cli_locate_library(LOADER, loader) || find_front_for(loader, front))
        return KT_OK;
    return cli_check_opencl_loader(loader);
}
