/* Chrome JSON's row in the registry. */
#include "import/chrome/chrome.h"
#include "import/formats.h"

/* A protobuf may begin with a newline and a brace, so this looks one token further. */
static bool recognises(const kt_input *input, const char *path)
{
    (void)path;
    const char *first = kt_skip_space(input->next);
    if (first == input->end)
        return true;
    if (*first != '{' && *first != '[')
        return false;
    const char *second = first + 1 + strspn(first + 1, " \t\r\n");
    return second == input->end || (*second && strchr(*first == '{' ? "\"}" : "{[],\"-0123456789", *second));
}

static kt_status read_documents(kt_reading *reading)
{
    kt_chrome_files *files = reading->state;
    files->trace = reading->source->trace;
    files->scopes_on = reading->desc->scopes_on;
    files->file_number = reading->number;
    files->is_stray = false;
    files->windows = reading->windows;
    kt_status status = kt_chrome_read(files, reading->input, reading->path);
    reading->is_stray = files->is_stray;
    return status;
}

static kt_status close_files(void *state, kt_status status)
{
    kt_chrome_files *files = state;
    if (status == KT_OK)
        status = kt_captures_join(files);
    kt_array_free(&files->kernel_names);
    kt_map_free(&files->fingerprints);
    return status;
}

const kt_format_reader kt_chrome_reader = {recognises, read_documents, sizeof(kt_chrome_files), .close = close_files};
