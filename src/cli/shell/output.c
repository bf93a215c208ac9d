#include "cli/shell/output.h"

#include "base/os/format.h"
#include "cli/os/gzip.h"
#include "cli/shell/terminal.h"
#include "trace/earlier.h"

#include <signal.h>
#include <stdatomic.h>
#include <strings.h>
#include <unistd.h>

#define GZIP_ENDING ".gz"

/* A signal handler has no other way to learn of it. */
static const char *_Atomic unfinished_file;

static bool is_stdout(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

static bool has_ending(const char *path, size_t length, const char *ending)
{
    return length >= strlen(ending) && strncasecmp(path + length - strlen(ending), ending, strlen(ending)) == 0;
}

bool cli_names_gzip(const char *path)
{
    return path && has_ending(path, strlen(path), GZIP_ENDING);
}

int cli_format_of_name(const char *path, const cli_ending *endings)
{
    size_t length = path ? strlen(path) - (cli_names_gzip(path) ? strlen(GZIP_ENDING) : 0) : 0;
    while (endings->text && !has_ending(path, length, endings->text))
        endings++;
    return endings->format;
}

static kt_status refuse_if_same(void *output, const char *input)
{
    if (!kt_is_same_file(output, input))
        return KT_OK;
    return kt_fail(KT_ERROR_ARGUMENT, "%s is both an input and the output; name another file with -o", input);
}

static kt_status check_output(const char *path, cli_operands inputs)
{
    for (size_t i = 0; i < inputs.count && !is_stdout(path); i++) {
        const char *input = inputs.items[i];
        KT_TRY(kt_is_folder(input) ? kt_list_folder(input, refuse_if_same, (void *)path)
                                   : refuse_if_same((void *)path, input));
    }
    return KT_OK;
}

static void remove_and_die(int number)
{
    const char *path = unfinished_file;
    if (path)
        unlink(path);
    (void)raise(number);
}

static void remove_on_signal(const char *path)
{
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
    unfinished_file = path;
    for (size_t i = 0; i < KT_COUNT(fatal); i++) {
        struct sigaction action;
        if (sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(fatal[i], &(struct sigaction){.sa_handler = remove_and_die, .sa_flags = (int)SA_RESETHAND}, NULL);
    }
}

/* The other kinds can be made again from a trace. `export -o rank*.ktrace` is an easy slip. */
static kt_status choose_kept_name(kt_output *output, cli_kind kind)
{
    const char *path = output->file.path;
    if (output->is_in_place || kt_file_size(path) <= 0 || (kind != CLI_KIND_KTRACE && kind != CLI_KIND_CHROME))
        return KT_OK;
    if (kind == CLI_KIND_KTRACE)
        return kt_name_kept_trace(path, output->kept);
    kt_format(output->kept, sizeof output->kept, "%s" KT_OLD_ENDING, path);
    return cli_check_kind(output->kept, kind);
}

kt_status cli_output_open(kt_output *output, const char *path, cli_kind kind, cli_operands inputs)
{
    *output = (kt_output){0};
    KT_TRY(check_output(path, inputs));
    if (is_stdout(path)) {
        output->buffer.file = stdout;
        return KT_OK;
    }
    KT_TRY(cli_check_kind(path, kind));
    KT_TRY(kt_output_open(output, path));
    remove_on_signal(output->file.temporary);
    kt_status status = choose_kept_name(output, kind);
    if (status == KT_OK && output->kept[0])
        status = check_output(output->kept, inputs);
    if (status == KT_OK && cli_names_gzip(path))
        status = cli_compress_file(&output->buffer.file, false);
    return status == KT_OK ? KT_OK : cli_output_close(output, status);
}

kt_status cli_output_close(kt_output *output, kt_status status)
{
    if (output->buffer.file != stdout) {
        status = kt_output_close(output, status);
        unfinished_file = NULL;
        if (status == KT_OK && output->kept[0])
            cli_say("kept the earlier trace as %s", output->kept);
        return status;
    }
    if (status == KT_OK)
        status = kt_buffer_finish(&output->buffer);
    kt_buffer_free(&output->buffer);
    return status;
}
