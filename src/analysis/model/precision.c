#include "analysis/model/precision.h"

#include "analysis/model/names.h"

kt_precision kt_precision_of_kernel(const char *name)
{
    /* The first match counts: a name gives the inputs' format before that of the sums. */
    static const struct {
        kt_precision precision;
        const char *words;
    } formats[] = {
        {KT_PRECISION_FP8, "e4m3 e5m2 _f8 fp8 _qq"},
        {KT_PRECISION_INT8, "i8i8 _s8 int8 _i8 i16832 i8816"},
        {KT_PRECISION_BF16, "bf16 bfloat16 _bbs_ _b_bs_ nvjet_t nvjet_sm90_t nvjet_sm100_t"},
        {KT_PRECISION_FP16, "f16 fp16 half hgemm h884 h1688 h16816 _hhs_ _h_hs_ nvjet_h nvjet_sm90_h nvjet_sm100_h"},
        {KT_PRECISION_TF32, "tf32 tfloat32 s1688 _s_mx_ xf32 nvjet_s_ nvjet_sss nvjet_sm90_sss nvjet_sm100_sss"},
        {KT_PRECISION_FP64, "f64 dgemm d884 _db_ double"},
        {KT_PRECISION_FP32, "f32 sgemm scudnn _sb_ _s_b_ float"},
    };
    for (size_t i = 0; i < KT_COUNT(formats); i++)
        if (kt_mentions(name, formats[i].words))
            return formats[i].precision;
    return KT_PRECISION_UNKNOWN;
}
