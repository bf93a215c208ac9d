/* With an audit library, glibc sizes static thread-local storage before it has seen the program's libraries, which then
 * have to fit in a small surplus. jemalloc and the runtimes of sanitizers do not, and the program would fail to start.
 * Only a tunable makes the surplus larger, so such a process starts over with one, before any of its code has run.
 * Where glibc is too old to have that tunable, it starts over without the audit library. */
#include "inject/audit/audit.h"

#include "trace/session.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define TUNABLE_NAME "glibc.rtld.optional_static_tls"
#define TUNABLE TUNABLE_NAME "="
#define TUNABLE_DEFAULT 512

/* The surplus has this much for the C libraries of namespaces, so taking it leaves dlopen the share that it had. */
#define SPARE_BYTES 512

/* The tunable is put in front of our own variable, as "GLIBC_TUNABLES=...:KERNTIME_REDIRECT=...". glibc reads each
 * GLIBC_TUNABLES in turn and skips names that it does not know, and stepping over the prefix restores the variable. */
#define PREFIX "GLIBC_TUNABLES=" TUNABLE

static size_t granted_bytes; /* the tunable as we set it, or 0 */
static size_t needed_bytes;

void static_tls_start(void)
{
    for (char **variable = environ; *variable; variable++) {
        char *ours = strstr(*variable, ":" KT_REDIRECT_VARIABLE "=");
        if (ours && strncmp(*variable, PREFIX, strlen(PREFIX)) == 0) {
            granted_bytes = strtoul(*variable + strlen(PREFIX), NULL, 10);
            *variable = ours + 1;
        }
    }
}

static size_t users_tunable(void)
{
    const char *tunables = getenv("GLIBC_TUNABLES");
    const char *found = tunables ? strstr(tunables, TUNABLE) : NULL;
    return found ? strtoul(found + strlen(TUNABLE), NULL, 0) : TUNABLE_DEFAULT;
}

/* As the kernel passed them, with any that were for the dynamic linker itself. */
static char **read_arguments(void)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    char **arguments = NULL;
    for (size_t count = 0; file && (arguments = reallocarray(arguments, count + 1, sizeof *arguments)); count++) {
        arguments[count] = NULL;
        if (getdelim(&arguments[count], &(size_t){0}, '\0', file) < 0) {
            arguments[count] = NULL;
            break;
        }
    }
    if (file)
        fclose(file);
    return arguments;
}

/* With `replacement` in place of the variable that begins with `start`. */
static char **environment_with(const char *start, char *replacement)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **variables = replacement ? calloc(count + 2, sizeof *variables) : NULL;
    if (!variables)
        return NULL;
    char **next = variables;
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, start, strlen(start)) != 0)
            *next++ = *variable;
    *next = replacement;
    return variables;
}

static char *variable_with_tunable(size_t tunable)
{
    const char *apis = getenv(KT_REDIRECT_VARIABLE);
    char *text;
    return asprintf(&text, PREFIX "%zu:" KT_REDIRECT_VARIABLE "=%s", tunable, apis ? apis : "") >= 0 ? text : NULL;
}

/* Null if this library is not among them, since starting over would then never end. */
static char *variable_with_other_auditors(void)
{
    const char *all = getenv("LD_AUDIT");
    Dl_info self;
    const char *own = all && dladdr(&needed_bytes, &self) ? strstr(all, self.dli_fname) : NULL;
    char *text;
    return own && asprintf(&text, "LD_AUDIT=%.*s%s", (int)(own - all), all, own + strlen(self.dli_fname)) >= 0 ? text
                                                                                                               : NULL;
}

/* It came with glibc 2.32, and some distributions have added it to earlier ones. */
static bool has_tunable(void)
{
    void *linker = NULL;
    return !dladdr1(&_r_debug, &(Dl_info){0}, &linker, RTLD_DL_LINKMAP) || library_holds_text(linker, TUNABLE_NAME);
}

/* By the path that it was started by, which gives a process its name, unless that is a script's. */
static const char *find_program(char resolved[PATH_MAX])
{
    const char *given = (const char *)getauxval(AT_EXECFN);
    struct stat running;
    struct stat named;
    if (stat("/proc/self/exe", &running) == 0 && stat(given, &named) == 0 && running.st_dev == named.st_dev &&
        running.st_ino == named.st_ino)
        return given;
    return realpath("/proc/self/exe", resolved) ? resolved : "/proc/self/exe";
}

void static_tls_reserve(const library *library)
{
    needed_bytes += library_static_tls_size(library);
    size_t tunable = users_tunable() + needed_bytes;
    if (tunable <= KT_MAX(granted_bytes, users_tunable()) + SPARE_BYTES)
        return;
    char resolved[PATH_MAX];
    char **arguments = read_arguments();
    bool can_grow = has_tunable();
    char *variable = can_grow ? variable_with_tunable(tunable) : variable_with_other_auditors();
    char **variables = environment_with(can_grow ? KT_REDIRECT_VARIABLE "=" : "LD_AUDIT=", variable);
    if (!can_grow)
        dprintf(STDERR_FILENO,
                "kerntime: OpenGL is not recorded in this process, nor OpenCL if its loader has no layers: with this "
                "glibc that would leave too little thread-local storage for %s\n",
                library->l_name);
    if (arguments && variables)
        execve(find_program(resolved), arguments, variables);
    free(arguments);
    free(variables);
    free(variable);
}
