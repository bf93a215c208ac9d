/* A process that has never made a graph has no capture. For any other, the driver's own count of capturing streams is
 * read. Its place is not documented, so it is found each time, as the word near the context that follows two captures
 * of ours exactly. Nothing of the driver's is written. */
#include "inject/cuda/captures.h"

#include "base/memory.h"
#include "base/os/process.h"

#define PIECE_SIZE 256 /* an aligned one lies in a single page */
#define CONTEXT_SIZE (32 << 10)
#define PART_LIMIT 128 /* of the context's first words, which may point to its parts */
#define PART_SIZE 1024

typedef struct word {
    uintptr_t address;
    uint32_t first_value;
} word;

typedef KT_ARRAY(word) word_list;

static uint64_t own_graphs;

static bool begin(CUstream stream, CUstreamCaptureMode mode)
{
    bool has_begun = driver.cuStreamBeginCapture_v2(stream, mode) == CUDA_SUCCESS;
    own_graphs += has_begun;
    return has_begun;
}

/* A process numbers its graphs from 1, and a capture has its graph's number. */
static bool has_had_no_graph(CUstream stream)
{
    cuuint64_t number = 0;
    CUgraph graph = NULL;
    if (!begin(stream, CU_STREAM_CAPTURE_MODE_RELAXED))
        return false;
    driver.cuStreamGetCaptureInfo_v3(stream, &(CUstreamCaptureStatus){0}, &number, NULL, NULL, NULL, NULL);
    if (driver.cuStreamEndCapture(stream, &graph) == CUDA_SUCCESS)
        driver.cuGraphDestroy(graph);
    return number == own_graphs;
}

static bool add_words(word_list *words, uintptr_t start, size_t size)
{
    for (uintptr_t piece = start & -(uintptr_t)PIECE_SIZE; piece < start + size; piece += PIECE_SIZE) {
        uint32_t values[PIECE_SIZE / sizeof(uint32_t)];
        if (!kt_process_read(values, piece, PIECE_SIZE))
            break;
        for (size_t i = 0; i < KT_COUNT(values); i++)
            if (!kt_array_push(words, (word){piece + i * sizeof *values, values[i]}))
                return false;
    }
    return true;
}

static bool list_words(CUcontext context, word_list *words)
{
    uintptr_t parts[PART_LIMIT];
    bool is_listed =
        kt_process_read(parts, (uintptr_t)context, sizeof parts) && add_words(words, (uintptr_t)context, CONTEXT_SIZE);
    for (size_t i = 0; is_listed && i < PART_LIMIT; i++)
        is_listed = add_words(words, parts[i], PART_SIZE);
    return is_listed;
}

static void keep_those_above_by(word_list *words, uint32_t rise)
{
    uint32_t values[PIECE_SIZE / sizeof(uint32_t)];
    uintptr_t piece = 0;
    bool is_read = false;
    size_t kept = 0;
    KT_EACH(word, words) {
        if (word->address - piece >= PIECE_SIZE) {
            piece = word->address & -(uintptr_t)PIECE_SIZE;
            is_read = kt_process_read(values, piece, PIECE_SIZE);
        }
        if (is_read && values[(word->address - piece) / sizeof *values] == word->first_value + rise)
            words->items[kept++] = *word;
    }
    words->count = kept;
}

/* The graphs outlive the captures, so a count of graphs does not pass. Neither mode restricts the program's threads. */
static void keep_capture_counts(word_list *words, const CUstream streams[2])
{
    static const CUstreamCaptureMode modes[] = {CU_STREAM_CAPTURE_MODE_RELAXED, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL};
    CUgraph graphs[2] = {0};
    uint32_t begun = 0;
    while (begun < 2 && begin(streams[begun], modes[begun]))
        keep_those_above_by(words, ++begun);
    for (uint32_t i = 0; i < begun; i++) {
        driver.cuStreamEndCapture(streams[i], &graphs[i]);
        keep_those_above_by(words, begun - 1 - i);
    }
    for (size_t i = 0; i < 2; i++) {
        if (graphs[i])
            driver.cuGraphDestroy(graphs[i]);
        else
            words->count = 0;
    }
}

capture_state captures_look(CUcontext context, const CUstream streams[2], uintptr_t *count)
{
    if (has_had_no_graph(streams[0]))
        return CAPTURES_NONE;
    word_list words = {0};
    capture_state state = CAPTURES_UNKNOWN;
    if (list_words(context, &words)) {
        keep_capture_counts(&words, streams);
        KT_EACH(word, &words) {
            state = word->first_value || state == CAPTURES_UNDER_WAY ? CAPTURES_UNDER_WAY : CAPTURES_NONE;
            *count = word->address;
        }
    }
    kt_array_free(&words);
    return state;
}

bool captures_have_begun(uintptr_t count)
{
    uint32_t value = 0;
    return count && kt_process_read(&value, count, sizeof value) && value;
}
