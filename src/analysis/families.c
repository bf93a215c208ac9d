#include "analysis/names.h"

#include <string.h>

const char kt_family_matrix[] = "matrix product";
const char kt_family_attention[] = "attention";
const char kt_family_convolution[] = "convolution";
const char kt_family_element_wise[] = "element-wise";

/* The words that libraries and compilers put in their kernels' and operators' names. The first match counts. */
static const struct {
    const char *family, *words;
} vocabulary[] = {
    {kt_family_element_wise, "elementwise pointwise _poi_ multi_tensor_apply"},
    {"reduction", "triton_red_ triton_per_"},
    {kt_family_attention, "attention attn flash fmha sdpa"},
    {kt_family_convolution, "convol conv1d conv2d conv3d conv_ _conv fprop dgrad wgrad winograd scudnn"},
    {kt_family_matrix, "gemm gemv matmul nvjet cijk_ cublas cutlass xmma wmma ::mm ::bmm addmm addbmm _mm ::linear"},
    {"normalisation", "layer_norm layernorm rms_norm rmsnorm batch_norm batchnorm group_norm groupnorm bn_fw bn_bw"},
    {"softmax", "softmax"},
    {"Fourier transform", "fft"},
    {"sort and scan", "sort scan topk cumsum"},
    {"indexing", "embedding index gather scatter"},
    {"reduction", "reduc pool argmax ::sum ::mean"},
    {"data movement", "copy transpose permute concat ::cat nchw nhwc memcpy memset"},
    {kt_family_element_wise, "dropout gelu relu silu sigmoid fill loop_ axpy adam"},
};

static bool begins_with(const char *text, const char *word, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if ((text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]) != word[i])
            return false;
    return true;
}

bool kt_mentions(const char *text, const char *words)
{
    enum {
        SEARCHED_BYTES = 256
    }; /* what a name says comes first; the rest is template arguments */
    size_t size = strnlen(text, SEARCHED_BYTES);
    while (*words) {
        size_t length = strcspn(words, " ");
        for (size_t at = 0; at + length <= size; at++)
            if (begins_with(text + at, words, length))
                return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

static const char *look_up(const char *name)
{
    for (size_t i = 0; name && i < KT_COUNT(vocabulary); i++)
        if (kt_mentions(name, vocabulary[i].words))
            return vocabulary[i].family;
    return NULL;
}

const char *kt_family_of(kt_event_kind kind, const char *name, const char *launcher)
{
    switch (kind) {
    case KT_EVENT_PASS:
    case KT_EVENT_DRAW:
        return "rendering";
    case KT_EVENT_COPY:
    case KT_EVENT_FILL:
        return "copy and fill";
    case KT_EVENT_COMMUNICATION:
        return "communication";
    case KT_EVENT_BATCH:
        return "other commands";
    default: {
        const char *family = look_up(name);
        family = family ? family : look_up(launcher);
        return family ? family : "other";
    }
    }
}

const char *kt_type_of_call(kt_event_kind kind)
{
    static const char *const types[KT_EVENT_KIND_LIMIT] = {
        [KT_EVENT_LAUNCH_CALL] = "launch",     [KT_EVENT_SYNC_CALL] = "sync",
        [KT_EVENT_COPY_CALL] = "transfer",     [KT_EVENT_ALLOCATION_CALL] = "allocation",
        [KT_EVENT_COMPILE_CALL] = "compile",   [KT_EVENT_MODULE_LOAD_CALL] = "module_load",
        [KT_EVENT_PRESENT_CALL] = "present",   [KT_EVENT_STARTUP_CALL] = "startup",
        [KT_EVENT_SHUTDOWN_CALL] = "shutdown",
    };
    return types[kind] ? types[kind] : "host";
}

const char *kt_type_of_sample(const kt_tables *tables, const kt_event *sample)
{
    const char *type = kt_detail_text(tables, sample->detail, KT_KEY_TYPE);
    return type && *type ? type : "custom";
}
