/* A C++ kernel is often a generic launcher, and what it does is one word among its template arguments. So its short
 * name is the function's own, with the argument that best sets it apart from the other kernels. */
#include "analysis/model/names.h"

#include "base/hash.h"
#include "base/os/format.h"
#include "base/text.h"

#define SHORTEST_HINT 7 /* leaves out the built-in types */
#define TELLING_LENGTH 12
#define KEPT_TAIL 20 /* variants of a kernel often differ only at the end */
#define ELLIPSIS "…"

typedef kt_word word;

static bool is_letter(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || (byte >= '0' && byte <= '9') || byte == '_';
}

static word word_at(const char *text)
{
    word found = {text, 0};
    while (is_letter(text[found.length]))
        found.length++;
    return found;
}

kt_word kt_function_of(const char *name)
{
    static const char anonymous[] = "(anonymous namespace)";
    bool is_qualified = false;
    for (const char *next = name; *next;) {
        word found = word_at(next);
        next += found.length;
        if (found.length && (*next == '<' || *next == '(')) {
            char last = name[strlen(name) - 1];
            return is_qualified || last == ')' || last == '>' ? found : (word){name, 0};
        }
        if (!strncmp(next, anonymous, sizeof anonymous - 1)) {
            next += sizeof anonymous - 1;
        } else if (!strncmp(next, "::", 2)) {
            is_qualified = true;
            next += 2;
        } else if (next == name + 4 && !strncmp(name, "void ", 5)) {
            next++;
        } else {
            break;
        }
    }
    return (word){name, 0};
}

typedef struct arguments {
    const char *next;
    int angles, parentheses;
} arguments;

/* The next type or function among the template arguments; empty at their end. */
static word next_argument(arguments *list)
{
    while (*list->next && (list->angles > 0 || *list->next == '<')) {
        word found = word_at(list->next);
        list->angles += (*list->next == '<') - (*list->next == '>');
        list->parentheses += (*list->next == '(') - (*list->next == ')');
        list->next += found.length ? found.length : 1;
        bool is_noise = !strncmp(found.text, "operator(", 9) || !strncmp(found.text, "decltype", 8) ||
                        !strncmp(found.text, "unsigned ", 9);
        if (found.length >= SHORTEST_HINT && *list->next != ':' && !list->parentheses && !is_noise)
            return found;
    }
    return (word){list->next, 0};
}

static arguments arguments_of(word function)
{
    return (arguments){.next = function.length ? function.text + function.length : ""};
}

/* Words that few kernels use say the most, and the deeper ones are less likely to be mere wrappers. */
static word best_argument(const kt_map *uses, word function)
{
    word best = {"", 0};
    double best_score = 0;
    arguments list = arguments_of(function);
    for (word found; (found = next_argument(&list)).length;) {
        double weight = (double)KT_MIN(found.length, TELLING_LENGTH) * list.angles;
        double score = weight / (double)kt_map_get(uses, kt_hash_bytes(found.text, found.length));
        if (score > best_score) {
            best = found;
            best_score = score;
        }
    }
    return best;
}

/* Adds a tag from the whole name where the short one is taken. */
static const char *make_unique(const kt_model *model, kt_interner *taken, const char *name, const char *wanted)
{
    char text[KT_SHORT_NAME_LIMIT + 1];
    char tag[16] = "";
    size_t size = strlen(wanted);
    for (uint64_t hash = kt_hash_text(name), tries = 0;; hash = kt_hash_mix(hash, ++tries)) {
        size_t room = KT_SHORT_NAME_LIMIT - strlen(tag);
        const char *tail = wanted + (size > room ? kt_utf8_prefix(wanted, size - KEPT_TAIL) : size);
        int head = (int)kt_utf8_prefix(wanted, size > room ? room - strlen(ELLIPSIS) - strlen(tail) : size);
        size_t length = kt_format(text, sizeof text, "%.*s%s%s%s", head, wanted, *tail ? ELLIPSIS : "", tail, tag);
        size_t known = kt_interner_count(taken);
        if (!*name || kt_intern(taken, text, length) == known)
            return kt_say(model->workspace, "%s", text);
        kt_format(tag, sizeof tag, tries < 2 ? " #%04x" : " #%08x", tries < 2 ? (uint16_t)hash : (uint32_t)hash);
    }
}

const char **kt_shorten_names(const kt_model *model, const kt_places *strings)
{
    const char **shortened =
        (const char **)kt_keep(model->workspace, kt_interner_count(&model->tables->strings), sizeof(char *));
    kt_interner taken = kt_interner_with(&model->workspace->allocator);
    kt_map uses = {.allocator = &model->workspace->allocator};
    KT_EACH(string, strings) {
        const char *name = kt_string(model->tables, *string);
        word function = kt_function_of(name);
        if (!function.length && strlen(name) <= KT_SHORT_NAME_LIMIT)
            shortened[*string] = make_unique(model, &taken, name, name);
        arguments list = arguments_of(function);
        for (word found; (found = next_argument(&list)).length;) {
            uint64_t key = kt_hash_bytes(found.text, found.length);
            kt_certain(kt_map_put(&uses, key, kt_map_get(&uses, key) + 1));
        }
    }
    KT_EACH(string, strings) {
        if (shortened[*string])
            continue;
        const char *name = kt_string(model->tables, *string);
        word function = kt_function_of(name);
        word hint = best_argument(&uses, function);
        char wanted[8 * KT_SHORT_NAME_LIMIT];
        kt_format(wanted, sizeof wanted, hint.length ? "%.*s<%.*s>" : "%.*s%.*s", (int)function.length, function.text,
                  (int)hint.length, hint.text);
        shortened[*string] = make_unique(model, &taken, name, function.length ? wanted : name);
    }
    kt_interner_free(&taken);
    return shortened;
}
