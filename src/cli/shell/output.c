#include "cli/shell/output.h"

#include "cli/os/gzip.h"
#include "import/input.h"
#include "trace/reader.h"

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
    static const int fatal[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    unfinished_file = path;
    for (size_t i = 0; i < KT_COUNT(fatal); i++) {
        struct sigaction action;
        if (sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(fatal[i], &(struct sigaction){.sa_handler = remove_and_die, .sa_flags = (int)SA_RESETHAND}, NULL);
    }
}

kt_status cli_trace_output_open(kt_output *output, const char *path, cli_operands inputs)
{
    output->buffer = (kt_buffer){0};
    KT_TRY(check_output(path, inputs));
    if (is_stdout(path)) {
        output->buffer.file = stdout;
        return KT_OK;
    }
    KT_TRY(kt_output_open(output, path));
    remove_on_signal(output->temporary);
    kt_status status = cli_names_gzip(path) ? cli_compress_file(&output->buffer.file) : KT_OK;
    return status == KT_OK ? KT_OK : cli_output_close(output, status);
}

static bool holds_ktrace(const char *path)
{
    FILE *file = kt_file_size(path) > 0 ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    kt_input input;
    bool is_ktrace = kt_input_open(&input, file, NULL) == KT_OK &&
                     kt_looks_like_ktrace(input.next, (size_t)(input.end - input.next));
    kt_input_close(&input);
    return is_ktrace;
}

/* After `record -o run.ktrace`, `report -o run.ktrace` is an easy slip, and a recording may be hard to make again. */
kt_status cli_output_open(kt_output *output, const char *path, cli_operands inputs)
{
    output->buffer = (kt_buffer){0};
    KT_TRY(check_output(path, inputs));
    if (!is_stdout(path) && holds_ktrace(path))
        return kt_fail(KT_ERROR_ARGUMENT, "%s is a trace, which this would overwrite; to read it, leave out -o", path);
    return cli_trace_output_open(output, path, inputs);
}

kt_status cli_output_close(kt_output *output, kt_status status)
{
    if (output->buffer.file != stdout) {
        status = kt_output_close(output, status);
        unfinished_file = NULL;
        return status;
    }
    if (status == KT_OK)
        status = kt_buffer_finish(&output->buffer);
    kt_buffer_free(&output->buffer);
    return status;
}
