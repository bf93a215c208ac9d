#include "manual.h"

#include "base/os/file.h"
#include "cli/shell/terminal.h"

static kt_status write_document(const char *path, void (*put)(kt_buffer *out))
{
    kt_output output;
    KT_TRY(kt_output_open(&output, path));
    put(&output.buffer);
    return kt_output_close(&output, KT_OK);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*put)(kt_buffer *out);
    } documents[] = {{"man", put_man_page}, {"bash", put_bash_completion}, {"zsh", put_zsh_completion}};

    for (size_t i = 0; count == 3 && i < KT_COUNT(documents); i++)
        if (strcmp(arguments[1], documents[i].name) == 0)
            return cli_exit_status(write_document(arguments[2], documents[i].put));
    return cli_error("usage: kt_manual man|bash|zsh FILE");
}
