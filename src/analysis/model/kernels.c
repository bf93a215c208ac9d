#include "analysis/model/kernels.h"

#include "analysis/model/names.h"

#include <stdlib.h>
#include <string.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct {
    unsigned traits;
    const char *const *words;
} traits[] = {
    {KT_KERNEL_SCALAR, WORDS("sgemm", "simt", "ffma", "scudnn")},
    {KT_KERNEL_STREAMING,
     WORDS("gemv", "mul_mat_vec", "gemmk1", "gemmSN", "splitKreduce", "dot_kernel", "depthwise", "_c1_k1", "PostGSU")},
    {KT_KERNEL_SMALL_TILE, WORDS("gemm_32x", "gemm_64x32", "gemm_128x32", "tilesize32x", "tilesize64x32x",
                                 "tilesize128x32x", "wmma", "sliced", "_MT16x", "_MT32x")},
    {KT_KERNEL_TENSILE, WORDS("Cijk_")},

    {KT_KERNEL_CONVERTS_LAYOUT,
     WORDS("nchwToNhwc", "nhwcToNchw", "batched_transpose_", "transpose_NCHW2CNHW", "transpose_CNHW2NCHW")},
    {KT_KERNEL_GROUP_PER_CHANNEL | KT_KERNEL_LACKS_BF16,
     WORDS("bn_fw_tr_1C11_", "bn_bw_1C11_", "MIOpenBatchNormFwdTrainSpatial", "MIOpenBatchNormBwdSpatial")},
    {KT_KERNEL_GROUP_PER_CHANNEL, WORDS("batch_norm_collect_statistics_kernel", "batch_norm_backward_kernel")},
    {KT_KERNEL_PLANAR_SCALING, WORDS("batch_norm_transform_input_kernel")},
    {KT_KERNEL_PLANAR_DEPTHWISE, WORDS("conv_depthwise2d_")},
    {KT_KERNEL_GROUP_NORM | KT_KERNEL_STAYS_FP32, WORDS("GroupNorm", "ComputeInternalGradients")},
    {KT_KERNEL_STAYS_FP32, WORDS("layer_norm", "LayerNorm", "RowwiseMoments", "pow_tensor", "rsqrt_kernel",
                                 "exp_kernel", "log_kernel", "multi_tensor_apply")},

    {KT_KERNEL_VECTORISED, WORDS("vectorized_elementwise")},
    {KT_KERNEL_ONLY_MOVES, WORDS("copy_kernel", "FillFunctor", "CatArray", "cupy_copy", "cupy_fill")},
    {KT_KERNEL_READS_NOTHING, WORDS("FillFunctor", "distribution_", "cupy_fill")},
    {KT_KERNEL_FIXED_GRID, WORDS("dropout_kernel", "grid_stride", "CatArray")},
    {KT_KERNEL_MANY_TENSORS, WORDS("multi_tensor_apply")},
    {KT_KERNEL_FUSED, WORDS("triton_", "fusion")},
    {KT_KERNEL_FUSED | KT_KERNEL_FUSED_OPTIMIZER, WORDS("FusedAdam", "FusedSgd", "FusedOptimizer", "AdamFunctor")},
    {KT_KERNEL_SCALES_LOSS, WORDS("amp_update_scale")},
    {KT_KERNEL_SOFTMAX | KT_KERNEL_STAYS_FP32, WORDS("softmax", "SoftMax", "Softmax")},
    {KT_KERNEL_LOG_SOFTMAX, WORDS("LogSoftMax", "log_softmax")},
    {KT_KERNEL_BACKWARD, WORDS("backward", "Backward")},

    {KT_KERNEL_OF_PYTORCH, WORDS("at::native::", "triton_poi_fused", "triton_per_fused", "triton_red_fused")},
    {KT_KERNEL_OF_XLA, WORDS("gemm_fusion_dot", "wrapped_broadcast", "wrapped_convert", "xla::")},
    {KT_KERNEL_OF_CUPY, WORDS("cupy_")},
    {KT_KERNEL_OF_LIBRARY,
     WORDS("maxwell_", "volta_", "turing_", "ampere_", "xmma", "nvjet", "cublas", "cutlass", "magma_", "gemm_largek",
           "gemm_32x32x32", "gemm_128x128x8", "gemmSN", "gemmk1", "gemv2", "gemvNSP", "cudnn", "convolve_",
           "grad_engine", "grad2d_", "grad_alg", "winograd", "Cijk_", "rocblas", "igemm_", "miopen", "MIOpen",
           "naive_conv_", "ck::", "fmha", "flash_fwd", "flash_bwd", "flashinfer::", "vllm::")},
};

/* The first match counts, since a name also gives the wider format of its sums. */
static const struct {
    kt_precision precision;
    const char *const *words;
} precisions[] = {
    {KT_PRECISION_UNKNOWN, WORDS("e4m3", "e5m2", "i8i8", "imma", "_F8", "_I8", "complex", "cf32", "cf64")},
    {KT_PRECISION_TF32, WORDS("tf32", "_S_MX_")},
    {KT_PRECISION_BF16, WORDS("bf16", "bfloat16", "BFloat16", "_BBS_", "_B_BS_")},
    {KT_PRECISION_FP16, WORDS("f16", "fp16", "half", "Half", "hgemm", "_h884", "_h1688", "_HHS_", "_H_HS_")},
    {KT_PRECISION_TF32, WORDS("tensorop_s1688", "tensorop_s16168")},
    {KT_PRECISION_FP64, WORDS("dgemm", "f64f64", "_d884", "_DB_", "_D_B_", "double,", "double>")},
    {KT_PRECISION_FP32, WORDS("sgemm", "scudnn", "f32f32", "_f32_aligned", "_fp32_", "_SB_", "_S_B_", "float")},
};

static bool has_one_of(const char *name, const char *const *words)
{
    while (*words && !strstr(name, *words))
        words++;
    return *words;
}

/* 0 if no such word is followed by a number from 1 to KT_WIDEST_LOAD_BYTES. */
static int number_after(const char *name, const char *word)
{
    const char *found = strstr(name, word);
    long number = found ? strtol(found + strlen(word), NULL, 10) : 0;
    return number > 0 && number <= KT_WIDEST_LOAD_BYTES ? (int)number : 0;
}

/* cuBLAS's own kernels give it in bytes; CUTLASS's and Tensile's in elements. */
static int load_bytes_of(const char *name, kt_precision precision)
{
    if (number_after(name, "_aligna"))
        return number_after(name, "_aligna");
    int tensile = KT_MIN(number_after(name, "_GRVWA"), number_after(name, "_GRVWB"));
    int elements = KT_MAX(number_after(name, "_align"), KT_MAX(number_after(name, "_GRVW"), tensile));
    return elements * kt_precision_bytes(precision);
}

/* PyTorch's softmax_warp_forward<input, output, sum, log2 of the length, is_log, is_masked>. */
static bool is_logarithmic(const char *name)
{
    return strstr(name, "softmax_warp_") && (strstr(name, ", true, false>") || strstr(name, ", true, false, "));
}

/* Such as "loop_add_fusion_3" or "input_reduce_fusion". */
static bool is_named_fusion(const char *name)
{
    return (!strncmp(name, "loop_", strlen("loop_")) || !strncmp(name, "input_", strlen("input_"))) &&
           strstr(name, "_fusion");
}

/* XLA's other fusions say what they are. */
static bool is_bare_fusion(const char *name)
{
    return !strncmp(name, "fusion", strlen("fusion")) &&
           !name[strlen("fusion") + strspn(name + strlen("fusion"), "_.0123456789")];
}

kt_kernel kt_read_kernel_name(const char *name, const char *family)
{
    kt_kernel kernel = {family, is_logarithmic(name) ? KT_KERNEL_LOG_SOFTMAX : 0, KT_PRECISION_UNKNOWN, 0};
    kernel.traits |= is_bare_fusion(name) ? KT_KERNEL_NORMALISES_ROWS : 0;
    kernel.traits |= is_named_fusion(name) ? KT_KERNEL_OF_XLA : 0;
    for (size_t i = 0; i < KT_COUNT(traits); i++)
        kernel.traits |= has_one_of(name, traits[i].words) ? traits[i].traits : 0;
    if (family == kt_family_attention || family == kt_family_matrix || kernel.traits & KT_KERNEL_LOG_SOFTMAX)
        kernel.traits &= ~(unsigned)KT_KERNEL_SOFTMAX;

    size_t first = 0;
    while (first < KT_COUNT(precisions) && !has_one_of(name, precisions[first].words))
        first++;
    kernel.precision = first < KT_COUNT(precisions) ? precisions[first].precision : KT_PRECISION_UNKNOWN;
    kernel.load_bytes = family == kt_family_matrix ? load_bytes_of(name, kernel.precision) : 0;
    return kernel;
}
