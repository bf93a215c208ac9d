/* A subcommand, described by tables from which its parser and its help are made. src/cli/NAME.c defines one:
 *
 *     static const cli_option options[] = {
 *         {"output", 'o', CLI_FILE(settings, output), .help = "Write to this file"},
 *         {"budget", 0, CLI_DURATION(settings, budget_ns), .help = "Count the frames that take longer"},
 *         {0},
 *     };
 *
 *     static int run(const cli_command *command, char **arguments)
 *     {
 *         settings settings = {.budget_ns = KT_ABSENT};
 *         cli_operands traces = cli_parse(command, arguments, &settings);
 *         ...
 *     }
 *
 *     const cli_command cli_NAME_command = {.name = "NAME", .options = options, .run = run, ...}; */
#ifndef KT_CLI_SHELL_COMMAND_H
#define KT_CLI_SHELL_COMMAND_H

#include "base/buffer.h"

#define CLI_DEFAULT_TRACE "kerntime.ktrace"

enum {
    CLI_EXIT_DONE = 0,
    CLI_EXIT_REGRESSION = 1,
    CLI_EXIT_USAGE = 2,   /* or input that cannot be read */
    CLI_EXIT_NOTHING = 3, /* no GPU work, or nothing comparable */
};

typedef enum cli_value_kind {
    CLI_VALUE_FLAG,
    CLI_VALUE_TEXT,
    CLI_VALUE_PAIR,
    CLI_VALUE_FILE,
    CLI_VALUE_CHOICE,
    CLI_VALUE_COUNT,
    CLI_VALUE_DURATION,
    CLI_VALUE_SIZE,
    CLI_VALUE_PERCENT,
} cli_value_kind;

/* The texts of an option that may be given twice. */
typedef struct cli_pair {
    const char *items[2];
    size_t count;
} cli_pair;

/* Where an option's value goes. An option that is not given leaves its field alone. */
typedef struct cli_value {
    cli_value_kind kind;
    size_t offset;
    const char *name;           /* in the help */
    const char *const *choices; /* ends with null */
} cli_value;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot be put in parentheses */
#define CLI_OFFSET(owner, field, type) _Generic(((owner *)0)->field, type : offsetof(owner, field))

/* clang-format off */
#define CLI_FLAG(owner, field)         {CLI_VALUE_FLAG, CLI_OFFSET(owner, field, bool), NULL, NULL}
#define CLI_TEXT(owner, field, name)   {CLI_VALUE_TEXT, CLI_OFFSET(owner, field, const char *), name, NULL}
#define CLI_PAIR(owner, field, name)   {CLI_VALUE_PAIR, CLI_OFFSET(owner, field, cli_pair), name, NULL}
#define CLI_FILE(owner, field)         {CLI_VALUE_FILE, CLI_OFFSET(owner, field, const char *), "FILE", NULL}
#define CLI_CHOICE(owner, field, list) {CLI_VALUE_CHOICE, CLI_OFFSET(owner, field, int), NULL, list} /* its index */
#define CLI_COUNT(owner, field)        {CLI_VALUE_COUNT, CLI_OFFSET(owner, field, int64_t), "N", NULL}
#define CLI_DURATION(owner, field)     {CLI_VALUE_DURATION, CLI_OFFSET(owner, field, int64_t), "T", NULL} /* ns */
#define CLI_SIZE(owner, field)         {CLI_VALUE_SIZE, CLI_OFFSET(owner, field, int64_t), "SIZE", NULL} /* bytes */
#define CLI_PERCENT(owner, field)      {CLI_VALUE_PERCENT, CLI_OFFSET(owner, field, double), "P%", NULL} /* 5% is .05 */
/* clang-format on */

typedef struct cli_option {
    const char *name; /* without its dashes */
    char letter;      /* or 0 */
    cli_value value;
    const char *help;
} cli_option;

typedef struct cli_example {
    const char *line, *purpose;
} cli_example;

typedef struct cli_command {
    const char *name;
    const char *summary;         /* a line for the list of subcommands; null leaves it out of that */
    const char *operands;        /* for the usage line, such as "TRACE..." */
    const char *description;     /* wrapped when shown; a newline starts a paragraph */
    const cli_option *options;   /* ends with {0}; may be null */
    const cli_example *examples; /* likewise */
    bool runs_program;           /* the first operand ends the options, since what follows is that program's */

    /* `arguments` follow the subcommand's name and end with null. Returns the exit status. */
    int (*run)(const struct cli_command *command, char **arguments);
} cli_command;

typedef struct cli_operands {
    char **items; /* ends with null */
    size_t count;
    bool follow_dashes; /* a `--` came before the first */
} cli_operands;

/* Every subcommand; ends with null. */
extern const cli_command *const cli_commands[];

/* What the help of kerntime itself says. It cannot be run. */
extern const cli_command cli_overview;

/* Stores the options in `settings`, and moves the operands to the front of `arguments`.
 * Ends the process after --help, and on wrong usage. */
cli_operands cli_parse(const cli_command *command, char **arguments, void *settings);

/* Says what is wrong and where the help is. Returns CLI_EXIT_USAGE. `command` may be null. */
int cli_usage_error(const cli_command *command, const char *format, ...) KT_PRINTF(2);

/* Prints the help of a subcommand, or with null that of kerntime itself. Returns the exit status. */
int cli_print_help(const cli_command *command);

/* Writes what stands for an option's value, such as "FILE" or "text|json". */
void cli_put_value_name(kt_buffer *out, const cli_value *value);

/* Writes "-o, --output FILE", and "kerntime report [OPTIONS] [TRACE...]". */
void cli_put_option(kt_buffer *out, const cli_option *option);
void cli_put_usage(kt_buffer *out, const cli_command *command);

#endif
