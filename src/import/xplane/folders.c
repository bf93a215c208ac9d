/* A log folder has each run in plugins/profile/DATE, with HOST.xplane.pb for each host. */
#include "base/os/format.h"
#include "import/xplane/xplane.h"

typedef struct runs {
    char *latest;
    size_t count;
} runs;

static kt_status note_xplane(void *has_xplane, const char *path)
{
    *(bool *)has_xplane |= kt_has_suffix(path, ".xplane.pb") || kt_has_suffix(path, ".xplane.pb.gz");
    return KT_OK;
}

static bool holds_xplane(const char *folder)
{
    bool has_xplane = false;
    return kt_is_folder(folder) && kt_list_folder(folder, note_xplane, &has_xplane) == KT_OK && has_xplane;
}

static kt_status note_run(void *user, const char *path)
{
    runs *runs = user;
    if (holds_xplane(path)) {
        kt_format(runs->latest, KT_PATH_SIZE, "%s", path);
        runs->count++;
    }
    return KT_OK;
}

bool kt_xplane_finds_run(const char *folder, char run[KT_PATH_SIZE], size_t *other_count)
{
    static const char *const ways[] = {"plugins/profile", "train/plugins/profile", "profile", "../profile"};
    runs runs = {.latest = run};
    for (size_t i = 0; i < KT_COUNT(ways) && !runs.count; i++) {
        char parent[KT_PATH_SIZE];
        kt_format(parent, sizeof parent, "%s/%s", folder, ways[i]);
        if (kt_is_folder(parent) && (ways[i][0] != '.' || kt_is_same_file(parent, folder)))
            (void)kt_list_folder(parent, note_run, &runs);
    }
    *other_count = runs.count ? runs.count - 1 : 0;
    return runs.count;
}

/* JAX and TensorBoard write the same events again as JSON, and summaries of them. */
bool kt_xplane_has_original(const char *path)
{
    const char *slash = strrchr(path, '/');
    char other[KT_PATH_SIZE];
    if (slash && !strcmp(slash, "/perfetto_trace.json.gz")) {
        kt_format(other, sizeof other, "%.*s/", (int)(slash - path), path);
        return holds_xplane(other);
    }
    static const char ending[] = ".trace.json.gz";
    if (!kt_has_suffix(path, ending))
        return false;
    kt_format(other, sizeof other, "%.*s.xplane.pb.gz", (int)(strlen(path) - strlen(ending)), path);
    bool is_gzipped = kt_file_size(other) > 0;
    other[strlen(other) - strlen(".gz")] = '\0';
    return is_gzipped || kt_file_size(other) > 0;
}
