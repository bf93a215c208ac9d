#include "trace/command.h"

#include "base/os/file.h"
#include "base/os/format.h"
#include "base/os/process.h"

#define SPACES " \t\n"

/* Words that each end in a zero. */
typedef struct words {
    const char *next, *end;
} words;

/* "" after the last. */
static const char *take(words *words)
{
    if (words->next >= words->end)
        return "";
    const char *word = words->next;
    words->next += strlen(word) + 1;
    return word;
}

/* Whether the name is one of these, with or without a version: python3.13t, perl5.36. */
static bool is_one_of(const char *name, const char *const *programs)
{
    size_t length = strcspn(name, "0123456789");
    while (*programs && (strlen(*programs) != length || strncmp(name, *programs, length) != 0))
        programs++;
    return *programs;
}

/* Follows Python's own grammar, so that neither the value of an option nor code passes for the script. */
static const char *take_python_script(words *words, bool *is_module)
{
    for (;;) {
        const char *word = take(words);
        if (word[0] != '-')
            return word;
        const char *option = word + 1 + strspn(word + 1, "bBdEiIOPqRsSuvx");
        if (!word[1] || (*option && !strchr("mWX", *option)))
            return "";
        const char *value = !*option ? "" : option[1] ? option + 1 : take(words);
        *is_module = *option == 'm';
        if (*is_module)
            return value;
    }
}

static const char *take_script(words *words, const char *program, bool *is_module)
{
    static const char *const pythons[] = {"python", "pypy", NULL};
    static const char *const others[] = {"sh",  "bash", "dash", "zsh",    "node",  "nodejs",  "perl",
                                         "php", "ruby", "lua",  "luajit", "julia", "ipython", NULL};
    if (is_one_of(program, pythons))
        return take_python_script(words, is_module);
    const char *word = is_one_of(program, others) ? take(words) : "";
    return word[0] == '-' ? "" : word;
}

/* A program may have put a title in place of its name, with arguments in it. Only a file's name may hold spaces. */
static const char *name_in(const char *word, char name[KT_COMMAND_SIZE])
{
    size_t length = strcspn(word, SPACES "=?");
    if (word[length] && kt_file_size(word) >= 0)
        length = strlen(word);
    const char *start = word;
    for (const char *next = word; next < word + length; next++)
        if (*next == '/' || *next == '@')
            start = next + 1;
    kt_format(name, KT_COMMAND_SIZE, "%.*s", (int)(word + length - start), start);
    return name;
}

static void shorten(words words, char command[KT_COMMAND_SIZE])
{
    char program[KT_COMMAND_SIZE];
    char script[KT_COMMAND_SIZE];
    bool is_module = false;
    name_in(take(&words), program);
    name_in(take_script(&words, program, &is_module), script);
    kt_format(command, KT_COMMAND_SIZE, "%s%s%s", program, !script[0] ? "" : is_module ? " -m " : " ", script);
}

void kt_own_command(bool keeps_arguments, char command[KT_COMMAND_SIZE])
{
    char arguments[KT_COMMAND_SIZE];
    size_t length = kt_process_arguments(arguments, sizeof arguments);
    if (!keeps_arguments) {
        shorten((words){arguments, arguments + length}, command);
        return;
    }
    memcpy(command, arguments, length + 1);
    for (size_t i = 0; i + 1 < length; i++)
        if (!command[i])
            command[i] = ' ';
}

const char *kt_shorten_command(const char *line, char command[KT_COMMAND_SIZE])
{
    char arguments[KT_COMMAND_SIZE];
    kt_format(arguments, sizeof arguments, "%s", line + strspn(line, SPACES));
    const char *end = arguments + strlen(arguments);
    for (char *space = arguments; (space = strpbrk(space, SPACES));)
        *space++ = '\0';
    shorten((words){arguments, end}, command);
    return command;
}
