/* PyTorch calls its global observers around every operator, on every thread, and its own profiler still works beside
 * them. The interface is C++, so this file calls it by its ABI. The layouts of PyTorch's classes change, so it
 * assumes none: it reads the standard library's vectors and strings that PyTorch's own helpers return. */
#include "inject/cuda/operators.h"

#include "base/buffer.h"
#include "base/os/library.h"
#include "inject/cuda/recorder.h"
#include "inject/cuda/threads.h"

#define LIST_LIMIT (ENTRY_TEXT_LIMIT / 4) /* a longer list is left out */

/* How many words of an at::RecordFunction are searched for its inputs. In PyTorch 2.11 it has 43. */
#define SEARCHED_WORDS 36

typedef struct record_function record_function;

/* c10::IValue */
typedef struct input {
    uint64_t words[2];
} input;

/* libstdc++'s std::vector and std::string. */
typedef struct vector {
    void *begin, *end, *capacity;
} vector;

typedef struct string {
    char *text;
    size_t length;
    char short_text[16];
} string;

/* at::RecordFunctionCallback. `start` returns a unique_ptr, which on x86-64 goes through a hidden first argument. */
typedef struct observer {
    void **(*start)(void **context, const record_function *function);
    void (*end)(const record_function *function, void *context);
    double sampling_probability;
    bool sees_operators, sees_backward_functions, sees_other_scopes[8];
    bool needs_inputs, needs_outputs, needs_ids;
} observer;

#define TORCH_FUNCTIONS(X)                                                                        \
    X(uint64_t, add_observer, (observer), _ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE) \
    X(void, remove_observer, (uint64_t), _ZN2at14removeCallbackEm)                                \
    X(const char *, get_name, (const record_function *), _ZNK2at14RecordFunction4nameEv)          \
    X(vector, get_shapes, (const record_function *, bool),                                        \
      _ZN5torch8profiler4impl10inputSizesERKN2at14RecordFunctionEb)                               \
    X(vector, get_types, (const record_function *),                                               \
      _ZN5torch8profiler4impl10inputTypesB5cxx11ERKN2at14RecordFunctionE)                         \
    X(void, format_input, (string *, const input *, bool),                                        \
      _ZN5torch8profiler4impl11ivalueToStrB5cxx11ERKN3c106IValueEb)                               \
    X(void, delete, (void *), _ZdlPv)

static struct {
#define DECLARE(result, member, parameters, symbol) result(*member) parameters;
    TORCH_FUNCTIONS(DECLARE)
} torch;

static atomic_bool has_tried;
static uint64_t handle; /* of the observer, or 0 */

const nvtx_domain operator_domain = {0};

static void end_list(kt_buffer *out, size_t start)
{
    kt_put_char(out, ']');
    if (out->size - start > LIST_LIMIT)
        out->size = start;
}

/* As [[2, 3], []]. Frees them. */
static void put_shapes(kt_buffer *out, vector shapes)
{
    size_t start = out->size;
    kt_put_char(out, '[');
    for (vector *shape = shapes.begin; shape != shapes.end; shape++) {
        kt_put(out, shape == shapes.begin ? "[" : ", [");
        for (const int64_t *size = shape->begin; size != shape->end; size++) {
            kt_put(out, size == shape->begin ? "" : ", ");
            kt_put_integer(out, *size);
        }
        kt_put_char(out, ']');
        torch.delete(shape->begin);
    }
    torch.delete(shapes.begin);
    end_list(out, start);
}

static void free_string(const string *text)
{
    if (text->text != text->short_text)
        torch.delete(text->text);
}

static void free_types(vector types)
{
    for (const string *type = types.begin; type != types.end; type++)
        free_string(type);
    torch.delete(types.begin);
}

/* As ["float", "Int"]. */
static void put_types(kt_buffer *out, vector types)
{
    size_t start = out->size;
    kt_put_char(out, '[');
    for (string *type = types.begin; type != types.end; type++) {
        kt_put(out, type == types.begin ? "\"" : ", \"");
        kt_put_bytes(out, type->text, type->length);
        kt_put_char(out, '"');
    }
    end_list(out, start);
}

/* No function gives an operator's inputs, but its record has their address and then their count. That is the one word
 * which has equalled the count for every operator so far. Null until several different counts have shown it. */
static const input *find_inputs(const record_function *function, size_t count)
{
    static _Atomic uint64_t excluded_words, seen_counts;
    uint64_t words[SEARCHED_WORDS];
    memcpy(words, function, sizeof words);
    uint64_t matches = 0;
    for (size_t i = 1; i < SEARCHED_WORDS; i++)
        matches |= (uint64_t)(words[i] == count) << i;
    if (~matches & ~excluded_words)
        excluded_words |= ~matches;
    if (count < 64 && !(seen_counts >> count & 1))
        seen_counts |= UINT64_C(1) << count;
    matches &= ~excluded_words;
    if (__builtin_popcountll(matches) != 1 || __builtin_popcountll(seen_counts) < 4)
        return NULL;
    const input *inputs;
    memcpy((void *)&inputs, &words[__builtin_ctzll(matches) - 1], sizeof(void *));
    return inputs;
}

/* As ["", "[2, 2]", "true"], for the operators whose arithmetic depends on them. Printing a tensor would wait for the
 * GPU, so lists are printed only for convolutions, which have none of tensors. */
static void put_values(kt_buffer *out, const record_function *function, vector types)
{
    const string *first = types.begin;
    size_t count = (size_t)((const string *)types.end - first);
    const input *inputs = count ? find_inputs(function, count) : NULL;
    const char *name = torch.get_name(function);
    bool is_convolution = !strcmp(name, "aten::convolution") || !strcmp(name, "aten::_convolution") ||
                          !strcmp(name, "aten::convolution_backward");
    if (!inputs || (!is_convolution && !strstr(name, "_attention") && !strstr(name, "_attn_")))
        return;
    size_t start = out->size;
    for (size_t i = 0; i < count; i++) {
        kt_put(out, i ? ", \"" : "[\"");
        const char *type = first[i].text;
        if (!strcmp(type, "Bool") || !strcmp(type, "Int") || (is_convolution && !strcmp(type, "GenericList"))) {
            string value; /* the hidden first argument, since a short string points into itself and cannot be moved */
            torch.format_input(&value, &inputs[i], false);
            kt_put_bytes(out, value.text, value.length);
            free_string(&value);
        }
        kt_put_char(out, '"');
    }
    end_list(out, start);
}

/* An asynchronous operator may end on another thread, so each is a range with an id. */
static void add(entry_type type, const record_function *function, const char *text)
{
    threads_add_text((thread_entry){.type = type,
                                    .id = (uint32_t)kt_hash_mix(0, (uintptr_t)function),
                                    .ticks = kt_clock_ticks(&recorder.clock),
                                    .subject = &operator_domain},
                     text);
}

static void **on_start(void **context, const record_function *function)
{
    *context = NULL;
    if (!recorder_is_live())
        return context;
    kt_buffer text = {0};
    kt_put(&text, torch.get_name(function));
    if (kt_stream_is_recording(recorder.stream)) {
        kt_put_char(&text, OPERATOR_SEPARATOR);
        put_shapes(&text, torch.get_shapes(function, false));
        kt_put_char(&text, OPERATOR_SEPARATOR);
        vector types = torch.get_types(function);
        put_types(&text, types);
        kt_put_char(&text, OPERATOR_SEPARATOR);
        put_values(&text, function, types);
        free_types(types);
    }
    add(ENTRY_START, function, kt_buffer_text(&text));
    kt_buffer_free(&text);
    return context;
}

static void on_end(const record_function *function, void *context)
{
    (void)context;
    if (recorder_is_live())
        add(ENTRY_END, function, NULL);
}

static bool load(void *library)
{
    bool is_whole = true;
#define LOAD(result, member, parameters, symbol) \
    is_whole &= !!(torch.member = (__typeof__(torch.member))kt_library_function(library, #symbol));
    TORCH_FUNCTIONS(LOAD)
#ifdef __x86_64__
    return is_whole;
#else
    return false;
#endif
}

void operators_attach(void)
{
    void *library = has_tried || !recorder.control->wants_operators ? NULL : kt_library_loaded("libtorch_cpu.so");
    if (!library || atomic_exchange(&has_tried, true))
        return;
    if (load(library))
        handle = torch.add_observer((observer){on_start, on_end, .sampling_probability = 1, .sees_operators = true,
                                               .sees_backward_functions = true, .needs_inputs = true});
    else
        recorder_warn(false, "PyTorch's operators are not recorded: that needs PyTorch 2.7 or later on x86-64.");
}

void operators_detach(void)
{
    if (handle)
        torch.remove_observer(handle);
    handle = 0;
    has_tried = false;
}
