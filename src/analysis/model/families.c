#include "analysis/model/names.h"

#include <string.h>

const char kt_family_matrix[] = "matrix product";
const char kt_family_attention[] = "attention";
const char kt_family_convolution[] = "convolution";
const char kt_family_element_wise[] = "element-wise";
const char kt_family_reduction[] = "reduction";
const char kt_family_normalisation[] = "normalisation";
const char kt_family_softmax[] = "softmax";
const char kt_family_data_movement[] = "data movement";

/* The words that libraries and compilers put in their kernels' and operators' names. The first match counts. */
static const struct {
    const char *family, *words;
} vocabulary[] = {
    {kt_family_element_wise, "elementwise pointwise _poi_ multi_tensor_apply"},
    {kt_family_reduction, "triton_red_ triton_per_"},
    {kt_family_attention, "attention attn flash fmha sdpa"},
    {kt_family_convolution, "convol conv1d conv2d conv3d conv_ _conv fprop dgrad wgrad winograd scudnn hcudnn 884cudnn "
                            "1688cudnn 16816cudnn igemm_fwd "
                            "igemm_bwd igemm_wrw bwd_weight"},
    {kt_family_matrix, "gemm gemv matmul nvjet cijk_ cublas cutlass xmma wmma ::mm ::bmm addmm addbmm _mm ::linear "
                       "mul_mat marlin fused_moe_kernel"},
    {kt_family_normalisation,
     "layer_norm layernorm rms_norm rmsnorm batch_norm batchnorm group_norm groupnorm bn_fw bn_bw"},
    {kt_family_softmax, "softmax soft_max"},
    {"Fourier transform", "fft"},
    {"sort and scan", "sort scan topk cumsum"},
    {"indexing", "embedding index gather scatter"},
    {kt_family_reduction,
     "reduc pooling _pool_ pool2d pool3d argmax ::sum ::mean cupy_sum cupy_mean cupy_max_ cupy_min_"},
    {kt_family_data_movement, "copy transpose permute concat ::cat nchw nhwc memcpy memset"},
    {kt_family_element_wise, "dropout gelu relu silu sigmoid fill loop_ axpy adam cupy_"},
};

static bool begins_with(const char *text, const char *word, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if ((text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]) != word[i])
            return false;
    return true;
}

static bool holds_one_of(kt_word text, const char *words)
{
    while (*words) {
        size_t length = strcspn(words, " ");
        for (size_t at = 0; at + length <= text.length; at++)
            if (begins_with(text.text + at, words, length))
                return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

/* What a name says comes first. */
static kt_word head_of(const char *text)
{
    enum {
        SEARCHED_BYTES = 256
    };
    return (kt_word){text, strnlen(text, SEARCHED_BYTES)};
}

bool kt_mentions(const char *text, const char *words)
{
    return holds_one_of(head_of(text), words);
}

static const char *look_up(kt_word name)
{
    for (size_t i = 0; i < KT_COUNT(vocabulary); i++)
        if (holds_one_of(name, vocabulary[i].words))
            return vocabulary[i].family;
    return NULL;
}

/* By the kernel's own name, then its operator's, then its template arguments. A namespace names only the library. */
static const char *family_of_kernel(const char *name, const char *launcher)
{
    kt_word function = kt_function_of(name);
    const char *family = look_up(function.length ? function : head_of(name));
    if (!family && launcher)
        family = look_up(head_of(strstr(launcher, "::") ? strstr(launcher, "::") : launcher));
    if (!family && function.length && function.text[function.length] == '<')
        family = look_up(head_of(function.text));
    return family ? family : "other";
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
    default:
        return family_of_kernel(name, launcher);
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
