#include "analysis/model/collectives.h"

#include <string.h>

/* A function's name and namespaces, in lower case, without its template arguments or parameters. */
typedef struct stem {
    char text[160];
    bool starts_word[160];
} stem;

static bool is_lower(char byte)
{
    return byte >= 'a' && byte <= 'z';
}

static bool is_upper(char byte)
{
    return byte >= 'A' && byte <= 'Z';
}

/* Underscores are left out, so that all_reduce, AllReduce and allreduce read alike. */
static stem stem_of(const char *name)
{
    static const char anonymous[] = "(anonymous namespace)";
    stem stem = {0};
    char previous = '\0';
    for (size_t size = 0; size + 1 < sizeof stem.text; previous = *name++) {
        if (!strncmp(name, anonymous, sizeof anonymous - 1))
            name += sizeof anonymous - 1;
        if (!*name || *name == '<' || *name == '(')
            break;
        stem.starts_word[size] = !is_upper(previous) && (!is_lower(previous) || is_upper(*name));
        if (*name != '_')
            stem.text[size++] = (char)(is_upper(*name) ? *name - 'A' + 'a' : *name);
    }
    return stem;
}

/* From the start of a word, so that "sync_clear" has no "nccl" and "small_reduce" no "allreduce". */
static bool has_phrase(const stem *stem, const char *phrase)
{
    for (const char *at = stem->text; (at = strstr(at, phrase)); at++)
        if (stem->starts_word[at - stem->text])
            return true;
    return false;
}

/* The first match counts. */
static const struct {
    const char *phrase, *collective;
    bool is_proof; /* that a kernel communicates */
} phrases[] = {
    {"deepep::layout", NULL, false}, /* counts tokens on its own GPU */
    {"deepep", "alltoall", true},
    {"moea2adispatch", "alltoall", true}, /* TensorRT-LLM */
    {"moea2acombine", "alltoall", true},
    {"crossdevicereduce", "allreduce", true}, /* vLLM, SGLang and AITER */
    {"allreduce", "allreduce", true},         /* theirs too, TensorRT-LLM's and PyTorch's symmetric memory */
    {"allgather", "allgather", true},
    {"reducescatter", "reducescatter", true},
    {"alltoall", "alltoall", true},
    {"symmetricmemory::barrier", "barrier", true},
    {"symmetricmemory::putsignal", "send", true},
    {"symmetricmemory::waitsignal", "recv", true},
    {"barrieronstreamkernel", "barrier", true}, /* NVSHMEM */
    {"syncallonstreamkernel", "barrier", true},
    {"synconstreamkernel", "barrier", true},
    {"broadcastonstreamkernel", "broadcast", true},
    {"fcollectonstreamkernel", "allgather", true},
    {"rdxnonstreamkernel", "allreduce", true},
    {"sendrecv", "sendrecv", false},
    {"broadcast", "broadcast", false},
    {"barrier", "barrier", false},
    {"reduce", "reduce", false},
    {"gather", "gather", false},
    {"scatter", "scatter", false},
    {"send", "send", false},
    {"recv", "recv", false},
};

static size_t find_phrase(const stem *stem)
{
    size_t row = 0;
    while (row < KT_COUNT(phrases) && !has_phrase(stem, phrases[row].phrase))
        row++;
    return row;
}

bool kt_is_collective_kernel(const char *name)
{
    static const char *const libraries[] = {"nccl", "rccl", "msccl", "nvshmem", "rocshmem", "oneccl"};
    stem stem = stem_of(name);
    for (size_t i = 0; i < KT_COUNT(libraries); i++)
        if (has_phrase(&stem, libraries[i]))
            return true;
    /* Inductor names a kernel after the operators around it, and these only prepare or unpack a collective's data. */
    if (has_phrase(&stem, "tritonpoi") || has_phrase(&stem, "tritonred") || has_phrase(&stem, "tritonper"))
        return false;
    size_t row = find_phrase(&stem);
    return row < KT_COUNT(phrases) && phrases[row].is_proof;
}

const char *kt_collective_named(const char *name)
{
    stem stem = stem_of(name);
    size_t row = find_phrase(&stem);
    return row < KT_COUNT(phrases) ? phrases[row].collective : NULL;
}

const char *kt_collective_of(const kt_tables *tables, uint32_t name, uint32_t detail)
{
    const char *stated = kt_detail_text(tables, detail, KT_KEY_COLLECTIVE);
    return stated ? stated : kt_collective_named(kt_string(tables, name));
}
