#include "cli/shell/command.h"

#include "base/os/format.h"
#include "cli/shell/terminal.h"
#include "cli/shell/values.h"

#include <stdlib.h>

int cli_usage_error(const cli_command *command, const char *format, ...)
{
    char problem[1024];
    va_list arguments;
    va_start(arguments, format);
    kt_vformat(problem, sizeof problem, format, arguments);
    va_end(arguments);
    return cli_error("%s (see 'kerntime %s%s--help')", problem, command ? command->name : "", command ? " " : "");
}

static kt_status parse_choice(const cli_value *value, const char *text, int *index)
{
    cli_suggestion suggestion = {.typed = text};
    for (int i = 0; value->choices[i]; i++) {
        if (strcmp(text, value->choices[i]) == 0) {
            *index = i;
            return KT_OK;
        }
        cli_suggest(&suggestion, value->choices[i]);
    }
    kt_buffer advice = {0};
    cli_put_value_name(&advice, value);
    if (suggestion.best)
        kt_print(&advice, "; did you mean %s?", suggestion.best);
    kt_set_error("'%s' is not one of %s", text, kt_buffer_text(&advice));
    kt_buffer_free(&advice);
    return KT_ERROR_ARGUMENT;
}

static kt_status add_to_pair(cli_pair *pair, const char *text)
{
    if (pair->count == KT_COUNT(pair->items))
        return kt_fail(KT_ERROR_ARGUMENT, "it can be given only twice");
    pair->items[pair->count++] = text;
    return KT_OK;
}

static kt_status store(const cli_value *value, const char *text, void *settings)
{
    void *field = (char *)settings + value->offset;
    if (value->kind != CLI_VALUE_FLAG && (!text || !text[0]))
        return kt_fail(KT_ERROR_ARGUMENT, "its value is missing");
    switch (value->kind) {
    case CLI_VALUE_FLAG:
        *(bool *)field = true;
        return text ? kt_fail(KT_ERROR_ARGUMENT, "it takes no value") : KT_OK;
    case CLI_VALUE_CHOICE:
        return parse_choice(value, text, field);
    case CLI_VALUE_COUNT:
        return cli_parse_count(text, field);
    case CLI_VALUE_DURATION:
        return cli_parse_duration(text, field);
    case CLI_VALUE_SIZE:
        return cli_parse_size(text, field);
    case CLI_VALUE_PERCENT:
        return cli_parse_percent(text, field);
    case CLI_VALUE_PAIR:
        return add_to_pair(field, text);
    case CLI_VALUE_TEXT:
    case CLI_VALUE_FILE:
        break;
    }
    *(const char **)field = text;
    return KT_OK;
}

/* Understands --name, --name=VALUE, -n and -nVALUE. `attached` is left null where there is no value. */
static const cli_option *find_option(const cli_command *command, const char *argument, const char **attached)
{
    size_t length = strcspn(argument, "=");
    for (const cli_option *option = command->options; option && option->name; option++) {
        if (argument[1] == option->letter) {
            *attached = argument[2] ? argument + 2 : NULL;
            return option;
        }
        if (argument[1] == '-' && length - 2 == strlen(option->name) &&
            strncmp(argument + 2, option->name, length - 2) == 0) {
            *attached = argument[length] ? argument + length + 1 : NULL;
            return option;
        }
    }
    return NULL;
}

static int refuse_option(const cli_command *command, char *argument)
{
    argument[strcspn(argument, "=")] = '\0';
    cli_suggestion suggestion = {.typed = argument + strspn(argument, "-")};
    cli_suggest(&suggestion, "help");
    for (const cli_option *option = command->options; option && option->name; option++)
        cli_suggest(&suggestion, option->name);
    if (suggestion.best)
        return cli_error("%s has no option %s; did you mean --%s?", command->name, argument, suggestion.best);
    return cli_usage_error(command, "%s has no option %s", command->name, argument);
}

/* Returns the last argument that it used. */
static char **take_option(const cli_command *command, char **next, void *settings)
{
    if (strcmp(*next, "--help") == 0 || strcmp(*next, "-h") == 0)
        exit(cli_print_help(command));
    const char *text = NULL;
    const cli_option *option = find_option(command, *next, &text);
    if (!option)
        exit(refuse_option(command, *next));
    if (!text && option->value.kind != CLI_VALUE_FLAG && next[1] && strncmp(next[1], "--", 2) != 0)
        text = *++next;
    if (store(&option->value, text, settings) != KT_OK)
        exit(cli_error("--%s: %s", option->name, kt_last_error()));
    return next;
}

cli_operands cli_parse(const cli_command *command, char **arguments, void *settings)
{
    cli_operands operands = {.items = arguments};
    bool takes_options = true;
    for (char **next = arguments; *next; next++) {
        if (!takes_options || (*next)[0] != '-' || !(*next)[1]) {
            bool is_stdin = takes_options && !command->runs_program && strcmp(*next, "-") == 0;
            operands.items[operands.count++] = is_stdin ? "/dev/stdin" : *next;
            takes_options &= !command->runs_program;
        } else if (strcmp(*next, "--") == 0) {
            operands.follow_dashes = operands.count == 0;
            takes_options = false;
        } else {
            next = take_option(command, next, settings);
        }
    }
    operands.items[operands.count] = NULL;
    return operands;
}
