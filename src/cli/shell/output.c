#include "cli/shell/output.h"

#include "cli/os/gzip.h"
#include "cli/shell/terminal.h"
#include "import/input.h"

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

/* From the last dot of the last part, before any .gz; null if there is none. */
static const char *extension_of(const char *path, size_t *length)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *end = name + strlen(name) - (cli_names_gzip(name) ? strlen(GZIP_ENDING) : 0);
    const char *dot = memrchr(name, '.', (size_t)(end - name));
    *length = dot ? (size_t)(end - dot) : 0;
    return dot == name ? NULL : dot;
}

kt_status cli_choose_format(const char *path, const cli_ending *endings, int *format)
{
    static const cli_ending texts[] = {{".txt", true}, {".text", true}, {".log", true}, {NULL, false}};
    if (*format != CLI_UNCHOSEN)
        return KT_OK;
    *format = cli_format_of_name(path, endings);
    size_t length = 0;
    const char *extension = path ? extension_of(path, &length) : NULL;
    if (!extension || *format != cli_format_of_name(NULL, endings) || cli_format_of_name(path, texts))
        return KT_OK;
    return kt_fail(KT_ERROR_ARGUMENT, "no format is known for a name that ends in %.*s; choose one with --format",
                   (int)length, extension);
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

kt_file_kind cli_kind_of_file(const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return KT_FILE_FOREIGN;
    kt_input input;
    kt_file_kind kind = KT_FILE_FOREIGN;
    if (kt_input_open(&input, file, NULL) == KT_OK) {
        do
            kind = kt_kind_of_content(input.next, (size_t)(input.end - input.next));
        while (kind == KT_FILE_FOREIGN && kt_input_refill(&input));
    }
    if (input.is_damaged && kind == KT_FILE_NONE)
        kind = KT_FILE_FOREIGN;
    kt_input_close(&input);
    return kind;
}

kt_status cli_output_open(kt_output *output, const char *path, kt_file_kind kind, cli_operands inputs)
{
    *output = (kt_output){0};
    KT_TRY(check_output(path, inputs));
    if (is_stdout(path)) {
        output->buffer.file = stdout;
        return KT_OK;
    }
    KT_TRY(kt_make_folders_for(path, false));
    KT_TRY(kt_output_open_as(output, path, kind, cli_kind_of_file));
    remove_on_signal(output->file.temporary);
    kt_status status = output->kept[0] ? check_output(output->kept, inputs) : KT_OK;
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
