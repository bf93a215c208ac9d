/* A C++ kernel is often a generic launcher, and what it does is one word among its template arguments. So its short
 * name is the function's own, with the argument that best sets it apart from the other kernels. */
#include "analysis/model/names.h"

#include "base/hash.h"
#include "base/os/format.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define SHORTEST_HINT 7 /* leaves out the built-in types */
#define TELLING_LENGTH 12
#define KEPT_TAIL 20 /* variants of a kernel often differ only at the end */
#define KEPT_DIFFERENCE 24
#define LEAD_IN 10 /* of a word, before the place where it differs */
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

static void keep_ends(char *text, size_t limit, const char *name, size_t tail_size)
{
    size_t size = strlen(name);
    const char *tail = name + (size > limit ? kt_utf8_prefix(name, size - tail_size) : size);
    int head = (int)kt_utf8_prefix(name, size > limit ? limit - strlen(ELLIPSIS) - strlen(tail) : size);
    kt_format(text, limit + 1, "%.*s%s%s", head, name, *tail ? ELLIPSIS : "", tail);
}

const char *kt_shorten(kt_workspace *workspace, const char *name)
{
    size_t size = strlen(name);
    if (size <= KT_SHORT_NAME_LIMIT)
        return name;
    const char *folder = strchr(name + size - (KT_SHORT_NAME_LIMIT - strlen(ELLIPSIS)), '/');
    if (folder && strcspn(name, " /") == strcspn(name, "/")) /* it begins with a path */
        return kt_say(workspace, ELLIPSIS "%s", folder);
    char *text = kt_keep(workspace, KT_SHORT_NAME_LIMIT + 1, 1);
    keep_ends(text, KT_SHORT_NAME_LIMIT, name, KT_SHORT_NAME_LIMIT * 2 / 3);
    return text;
}

typedef struct candidate {
    uint32_t string;
    const char *name;
    char text[KT_SHORT_NAME_LIMIT + 1];
} candidate;

static candidate propose(const kt_tables *tables, const kt_map *uses, uint32_t string)
{
    candidate candidate = {string, kt_string(tables, string), ""};
    word function = kt_function_of(candidate.name);
    word hint = best_argument(uses, function);
    char wanted[8 * KT_SHORT_NAME_LIMIT];
    kt_format(wanted, sizeof wanted, hint.length ? "%.*s<%.*s>" : "%.*s%.*s", (int)function.length, function.text,
              (int)hint.length, hint.text);
    keep_ends(candidate.text, KT_SHORT_NAME_LIMIT, function.length ? wanted : candidate.name, KEPT_TAIL);
    return candidate;
}

static int by_text_and_name(const void *one, const void *other)
{
    const candidate *a = one;
    const candidate *b = other;
    int order = strcmp(a->text, b->text);
    return order ? order : strcmp(a->name, b->name);
}

/* Where the names of two rivals for one short name part; 0 if they are no rivals. */
static size_t parting_of(const candidate *a, const candidate *b)
{
    size_t size = 0;
    if (strcmp(a->text, b->text) != 0)
        return 0;
    while (a->name[size] && a->name[size] == b->name[size])
        size++;
    return KT_MAX(size, 1);
}

/* Ends a short name with the part of the whole one in which it differs from its nearest rival. */
static void show_difference(char text[KT_SHORT_NAME_LIMIT + 1], const candidate *candidate, size_t parting)
{
    const char *name = candidate->name;
    size_t start = KT_MIN(parting, strlen(name));
    while (start && parting - start < LEAD_IN && is_letter(name[start - 1]) && name[start - 1] != '_')
        start--;
    start = kt_utf8_prefix(name, start - (start && name[start - 1] == '#')); /* as in {lambda()#7} */
    size_t size =
        kt_utf8_prefix(name + start, KT_MIN(strcspn(name + start + !!name[start], "<>(}") + 1, KEPT_DIFFERENCE));
    size_t room = KT_SHORT_NAME_LIMIT - size - 2 * strlen(ELLIPSIS);
    const char *cut = strstr(candidate->text, ELLIPSIS);
    int head = (int)kt_utf8_prefix(candidate->text, cut ? KT_MIN(room, (size_t)(cut - candidate->text)) : room);
    kt_format(text, KT_SHORT_NAME_LIMIT + 1, "%.*s" ELLIPSIS "%.*s%s", head, candidate->text, (int)size, name + start,
              name[start + size] ? ELLIPSIS : "");
}

/* Adds a tag from the whole name where the short one is still taken. */
static const char *make_unique(kt_workspace *workspace, kt_interner *taken, const char *name, const char *wanted)
{
    char text[KT_SHORT_NAME_LIMIT + 1];
    char tag[16] = "";
    for (uint64_t hash = kt_hash_text(name), tries = 0;; hash = kt_hash_mix(hash, ++tries)) {
        keep_ends(text, KT_SHORT_NAME_LIMIT - strlen(tag), wanted, KEPT_TAIL);
        memcpy(text + strlen(text), tag, strlen(tag) + 1);
        size_t known = kt_interner_count(taken);
        if (!*name || kt_intern(taken, text, strlen(text)) == known)
            return kt_say(workspace, "%s", text);
        kt_format(tag, sizeof tag, tries < 2 ? " #%04x" : " #%08x", tries < 2 ? (uint16_t)hash : (uint32_t)hash);
    }
}

static void settle_rivals(kt_workspace *workspace, candidate *candidates, size_t count, kt_interner *taken,
                          const char **shortened)
{
    qsort(candidates, count, sizeof *candidates, by_text_and_name);
    for (size_t i = 0, before = 0; i < count; i++) {
        size_t after = i + 1 < count ? parting_of(&candidates[i], &candidates[i + 1]) : 0;
        char text[KT_SHORT_NAME_LIMIT + 1];
        if (before || after)
            show_difference(text, &candidates[i], KT_MAX(before, after));
        shortened[candidates[i].string] =
            make_unique(workspace, taken, candidates[i].name, before || after ? text : candidates[i].text);
        before = after;
    }
}

const char **kt_shorten_names(kt_workspace *workspace, const kt_tables *tables, const kt_places *strings)
{
    const char **shortened = (const char **)kt_keep(workspace, kt_interner_count(&tables->strings), sizeof(char *));
    kt_interner taken = kt_interner_with(&workspace->allocator);
    kt_map uses = {.allocator = &workspace->allocator};
    KT_EACH(string, strings) {
        const char *name = kt_string(tables, *string);
        word function = kt_function_of(name);
        if (!function.length && strlen(name) <= KT_SHORT_NAME_LIMIT)
            shortened[*string] = make_unique(workspace, &taken, name, name);
        arguments list = arguments_of(function);
        for (word found; (found = next_argument(&list)).length;) {
            uint64_t key = kt_hash_bytes(found.text, found.length);
            kt_certain(kt_map_put(&uses, key, kt_map_get(&uses, key) + 1));
        }
    }
    KT_ARRAY(candidate) candidates = {.allocator = &workspace->allocator};
    KT_EACH(string, strings)
        if (!shortened[*string])
            kt_append(&candidates, propose(tables, &uses, *string));
    if (candidates.count)
        settle_rivals(workspace, candidates.items, candidates.count, &taken, shortened);
    kt_array_free(&candidates);
    kt_interner_free(&taken);
    return shortened;
}
