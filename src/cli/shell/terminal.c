#include "cli/shell/terminal.h"

#include "base/os/format.h"
#include "base/os/process.h"
#include "base/text.h"
#include "cli/shell/command.h"

#include <sys/ioctl.h>
#include <unistd.h>

cli_terminal cli_terminal_of(FILE *stream)
{
    cli_terminal terminal = {.columns = 100, .rows = 24};
    if (!isatty(fileno(stream)))
        return terminal;
    const char *type = kt_environment("TERM");
    terminal.is_interactive = !type || strcmp(type, "dumb") != 0;
    terminal.has_colour = terminal.is_interactive && !kt_environment("NO_COLOR");
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col && size.ws_row) {
        terminal.columns = size.ws_col;
        terminal.rows = size.ws_row;
    }
    return terminal;
}

void cli_put_wrapped(kt_buffer *out, const char *text, size_t indent, size_t columns)
{
    size_t column = indent;
    while (*text) {
        size_t length = strcspn(text, " \n");
        if (column > indent && column + 1 + length > columns) {
            kt_print(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (column > indent) {
            kt_put_char(out, ' ');
            column++;
        }
        kt_put_bytes(out, text, length);
        column += length;
        text += length;
        if (*text == '\n') {
            kt_print(out, "\n\n%*s", (int)indent, "");
            column = indent;
        }
        text += strspn(text, " \n");
    }
    kt_put_char(out, '\n');
}

int cli_finish_printing(kt_buffer *out)
{
    kt_status status = kt_buffer_finish(out);
    kt_buffer_free(out);
    return cli_exit_status(status);
}

/* In one write, so that the lines of a job's ranks do not mingle. */
__attribute__((format(printf, 3, 0))) static void write_message(const char *style, const char *label,
                                                                const char *format, va_list arguments)
{
    char message[8192];
    kt_vformat(message, sizeof message, format, arguments);
    cli_terminal terminal = cli_terminal_of(stderr);
    kt_buffer line = {0};
    kt_print(&line, "%skerntime:%s%s ", cli_style(&terminal, style), label, cli_style(&terminal, CLI_PLAIN));
    kt_put_printable(&line, message);
    kt_put_char(&line, '\n');
    (void)fputs(kt_buffer_text(&line), stderr);
    kt_buffer_free(&line);
}

void cli_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_message(CLI_BOLD, "", format, arguments);
    va_end(arguments);
}

void cli_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_message(CLI_BOLD CLI_YELLOW, " warning:", format, arguments);
    va_end(arguments);
}

int cli_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_message(CLI_BOLD CLI_RED, "", format, arguments);
    va_end(arguments);
    return CLI_EXIT_USAGE;
}

int cli_exit_status(kt_status status)
{
    return status == KT_OK ? CLI_EXIT_DONE : cli_error("%s", kt_last_error());
}
