/* Unless -o names the file, rocprofv3 writes HOST/PID_results.db into its output folder. */
#include "import/rocprof/folders.h"

#include "base/os/format.h"

typedef struct entries {
    char *last;
    size_t count;
} entries;

static kt_status note_entry(void *user, const char *path)
{
    entries *entries = user;
    kt_format(entries->last, KT_PATH_SIZE, "%s", path);
    entries->count++;
    return KT_OK;
}

bool kt_is_rocprof_results(const char *path)
{
    static const char *const endings[] = {"_results.db", "_results.db.gz", "_results.json", "_results.json.gz"};
    for (size_t i = 0; i < KT_COUNT(endings); i++)
        if (kt_has_suffix(path, endings[i]))
            return true;
    return false;
}

static kt_status note_results(void *has_results, const char *path)
{
    *(bool *)has_results |= kt_is_rocprof_results(path);
    return KT_OK;
}

/* Several folders may be runs as well as hosts, so those are left for the user to name. */
bool kt_rocprof_finds_run(const char *folder, char run[KT_PATH_SIZE], size_t *other_count)
{
    entries entries = {.last = run};
    bool has_results = false;
    *other_count = 0;
    return kt_list_folder(folder, note_entry, &entries) == KT_OK && entries.count == 1 && kt_is_folder(run) &&
           kt_list_folder(run, note_results, &has_results) == KT_OK && has_results;
}
