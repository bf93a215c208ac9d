#include "cli/attach/process.h"

#include "base/os/format.h"
#include "base/os/mappings.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIELDS_FROM_STATE_TO_BIRTH 19

typedef struct proc_path {
    char text[96];
} proc_path;

static proc_path path_of(pid_t id, const char *name)
{
    proc_path path;
    kt_format(path.text, sizeof path.text, "/proc/%d/%s", (int)id, name);
    return path;
}

/* The rest of the first record that begins with the key and the separator. */
static bool find_record(const char *path, int ending, const char *key, char separator, char *value, size_t size)
{
    FILE *file = fopen(path, "re");
    char *record = NULL;
    size_t length = strlen(key);
    bool is_found = false;
    for (size_t room = 0; file && !is_found && getdelim(&record, &room, ending, file) > 0;)
        is_found = strncmp(record, key, length) == 0 && record[length] == separator;
    const char *rest = is_found ? record + length + 1 : "";
    rest += strspn(rest, "\t");
    kt_format(value, size, "%.*s", (int)strcspn(rest, "\n"), rest);
    free(record);
    if (file)
        (void)fclose(file);
    return is_found;
}

cli_status_value cli_thread_status(pid_t thread, const char *key)
{
    cli_status_value value;
    find_record(path_of(thread, "status").text, '\n', key, ':', value.text, sizeof value.text);
    return value;
}

bool cli_thread_call(pid_t process, pid_t thread, long *call, uint64_t words[8])
{
    char text[256];
    char path[64];
    kt_format(path, sizeof path, "/proc/%d/task/%d/syscall", (int)process, (int)thread);
    if (!kt_read_start(path, text, sizeof text) || text[0] == 'r')
        return false;
    char *rest;
    *call = strtol(text, &rest, 10);
    for (size_t i = 0; i < 8; i++)
        words[i] = strtoull(rest, &rest, 16);
    return true;
}

bool cli_process_variable(pid_t process, const char *name, char *value, size_t size)
{
    return find_record(path_of(process, "environ").text, '\0', name, '=', value, size);
}

uint64_t cli_process_birth(pid_t process)
{
    char text[1024];
    kt_read_start(path_of(process, "stat").text, text, sizeof text);
    const char *field = strrchr(text, ')');
    if (!field || !field[1] || strchr("ZX", field[2]))
        return 0;
    for (int i = 0; field && i <= FIELDS_FROM_STATE_TO_BIRTH; i++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) + 1 : 0; /* some sandboxes give 0 for all */
}

void cli_list_ids(pid_t process, bool (*visit)(void *user, pid_t id), void *user)
{
    DIR *folder = opendir(process ? path_of(process, "task").text : "/proc");
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id && !visit(user, id))
            break;
    }
    closedir(folder);
}

bool cli_process_has_open(pid_t process, const char *prefix)
{
    DIR *folder = opendir(path_of(process, "fd").text);
    bool has = false;
    for (const struct dirent *entry; folder && !has && (entry = readdir(folder));) {
        char file[64] = "";
        has = readlinkat(dirfd(folder), entry->d_name, file, sizeof file - 1) > 0 &&
              strncmp(file, prefix, strlen(prefix)) == 0;
    }
    if (folder)
        closedir(folder);
    return has;
}

/* The kernel lists code in pieces once a part has been written to, as when a symbol is redirected in an old glibc. */
static bool continues_code(const cli_mapping *last, const cli_mapping *next)
{
    return last->is_code && next->is_code && next->start == last->end &&
           next->offset == last->offset + (last->end - last->start) && strcmp(next->path, last->path) == 0;
}

static bool add_mapping(cli_mappings *mappings, const char *line)
{
    kt_mapping listed;
    if (!kt_next_mapping(&line, &listed))
        return false;
    cli_mapping mapping = {listed.start, listed.end, listed.offset, .is_code = listed.protection & PROT_EXEC};
    if (!(mapping.path = kt_arena_copy(&mappings->paths, listed.name, listed.name_length)))
        return false;
    const char *slash = strrchr(mapping.path, '/');
    mapping.name = slash ? slash + 1 : mapping.path;
    if (!mappings->list.count || !continues_code(kt_array_last(&mappings->list), &mapping))
        return kt_array_push(&mappings->list, mapping);
    kt_array_last(&mappings->list)->end = mapping.end;
    return true;
}

bool cli_read_mappings(pid_t process, cli_mappings *mappings)
{
    cli_free_mappings(mappings);
    FILE *file = fopen(path_of(process, "maps").text, "re");
    if (!file)
        return false;
    char *line = NULL;
    bool is_whole = true;
    for (size_t room = 0; is_whole && getline(&line, &room, file) > 0;)
        is_whole = add_mapping(mappings, line);
    free(line);
    (void)fclose(file);
    return is_whole;
}

void cli_free_mappings(cli_mappings *mappings)
{
    kt_array_free(&mappings->list);
    kt_arena_free(&mappings->paths);
    *mappings = (cli_mappings){0};
}

const cli_mapping *cli_mapping_at(const cli_mappings *mappings, uint64_t address)
{
    KT_EACH(mapping, &mappings->list)
        if (address >= mapping->start && address < mapping->end)
            return mapping;
    return NULL;
}

const cli_mapping *cli_find_code(const cli_mappings *mappings, const char *pattern, const cli_mapping *previous)
{
    KT_EACH(mapping, &mappings->list)
        if ((!previous || mapping > previous) && mapping->is_code && fnmatch(pattern, mapping->name, FNM_EXTMATCH) == 0)
            return mapping;
    return NULL;
}
