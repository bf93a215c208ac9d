#include "analysis/model/device_peaks.h"

#include <math.h>

typedef enum architecture_id {
    NO_ARCHITECTURE,
    VOLTA,
    TURING,
    TURING_GEFORCE,
    TURING_GTX,
    AMPERE_100,
    AMPERE,
    AMPERE_GEFORCE,
    ADA,
    ADA_GEFORCE,
    HOPPER,
    HOPPER_WITHOUT_FP64,
    BLACKWELL_100,
    BLACKWELL_ULTRA,
    BLACKWELL,
    BLACKWELL_GEFORCE,
    CDNA2,
    CDNA3,
    CDNA4,
    ARCHITECTURE_COUNT
} architecture_id;

/* Of those with one compute capability, the last whose word is in the device's name is taken. */
static const struct architecture {
    int capability;
    const char *word;
    double usual_gigahertz;
    uint16_t rates[KT_PRECISION_COUNT]; /* operations in one multiprocessor's cycle */
} architectures[ARCHITECTURE_COUNT] = {
    /*                                 FP64 FP32 TF32 FP16 BF16 FP8 INT8 */
    [VOLTA] = {70, "", 1.45, {0, 64, 128, 0, 1024, 0, 0, 512}},
    [TURING] = {75, "", 1.7, {0, 4, 128, 0, 1024, 0, 0, 2048}},
    [TURING_GEFORCE] = {75, "GeForce", 1.7, {0, 4, 128, 0, 512, 0, 0, 2048}},
    [TURING_GTX] = {75, "GTX", 1.7, {0, 4, 128, 0, 256, 0, 0, 512}},
    [AMPERE_100] = {80, "", 1.41, {0, 128, 128, 1024, 2048, 2048, 0, 4096}},
    [AMPERE] = {86, "", 1.7, {0, 4, 256, 512, 1024, 1024, 0, 2048}},
    [AMPERE_GEFORCE] = {86, "GeForce", 1.7, {0, 4, 256, 256, 512, 512, 0, 2048}},
    [ADA] = {89, "", 2.4, {0, 4, 256, 512, 1024, 1024, 2048, 2048}},
    [ADA_GEFORCE] = {89, "GeForce", 2.4, {0, 4, 256, 256, 512, 512, 1024, 2048}},
    [HOPPER] = {90, "", 1.83, {0, 256, 256, 2048, 4096, 4096, 8192, 8192}},
    [HOPPER_WITHOUT_FP64] = {90, "H800", 1.83, {0, 4, 256, 2048, 4096, 4096, 8192, 8192}},
    [BLACKWELL_100] = {100, "", 1.86, {0, 128, 256, 4096, 8192, 8192, 16384, 16384}},
    [BLACKWELL_ULTRA] = {103, "", 1.86, {0, 4, 256, 4096, 8192, 8192, 16384, 512}},
    [BLACKWELL] = {120, "", 2.5, {0, 4, 256, 512, 1024, 1024, 2048, 2048}},
    [BLACKWELL_GEFORCE] = {120, "GeForce", 2.5, {0, 4, 256, 256, 512, 512, 1024, 2048}},
    /* AMD's matrix cores take FP32 as it is. ROCm gives gfx90a the capability 9.0, as CUDA gives Hopper. */
    [CDNA2] = {90, "Instinct", 1.7, {0, 256, 256, 0, 1024, 1024, 0, 1024}},
    [CDNA3] = {94, "", 2.1, {0, 256, 256, 1024, 2048, 2048, 4096, 4096}},
    [CDNA4] = {95, "", 2.3, {0, 128, 256, 0, 4096, 4096, 8192, 8192}},
};

/* The first whose words are all in the name is taken, or a later such one that has the device's multiprocessors. */
static const struct card {
    const char *words;
    architecture_id architecture;
    int multiprocessors;
    double fp32, fp16; /* TFLOP/s. The other formats follow from the architecture */
    double gigabytes_per_second;
} cards[] = {
    {"V100S", VOLTA, 80, 16.4, 130, 1134},
    {"V100 PCIE", VOLTA, 80, 14, 112, 900},
    {"V100", VOLTA, 80, 15.7, 125, 900},
    {"T4", TURING, 40, 8.1, 65, 320},
    {"TITAN RTX", TURING, 72, 16.3, 130.5, 672},
    {"RTX 2080 Ti", TURING_GEFORCE, 68, 13.4, 53.8, 616},
    {"RTX 2080", TURING_GEFORCE, 46, 10.1, 40.3, 448},
    {"A100 80GB PCIe", AMPERE_100, 108, 19.5, 312, 1935},
    {"A100 80GB", AMPERE_100, 108, 19.5, 312, 2039},
    {"A100", AMPERE_100, 108, 19.5, 312, 1555},
    {"A800 80GB PCIe", AMPERE_100, 108, 19.5, 312, 1935},
    {"A800 80GB", AMPERE_100, 108, 19.5, 312, 2039},
    {"A30", AMPERE_100, 56, 10.3, 165, 933},
    {"A40", AMPERE, 84, 37.4, 149.7, 696},
    {"A10", AMPERE, 72, 31.2, 125, 600},
    {"A10G", AMPERE, 80, 35, 70, 600},
    {"RTX A6000", AMPERE, 84, 38.7, 154.8, 768},
    {"RTX A5000", AMPERE, 64, 27.8, 111.1, 768},
    {"RTX A4000", AMPERE, 48, 19.2, 76.7, 448},
    {"RTX 3090 Ti", AMPERE_GEFORCE, 84, 40, 80, 1008},
    {"RTX 3090", AMPERE_GEFORCE, 82, 35.6, 71, 936},
    {"RTX 3080 Ti", AMPERE_GEFORCE, 80, 34.1, 68.2, 912},
    {"RTX 3080", AMPERE_GEFORCE, 68, 29.8, 59.5, 760},
    {"RTX 3070", AMPERE_GEFORCE, 46, 20.3, 40.6, 448},
    {"RTX 3060", AMPERE_GEFORCE, 28, 12.7, 25.5, 360},
    {"L4", ADA, 58, 30.3, 121, 300},
    {"L40", ADA, 142, 90.5, 181, 864},
    {"L40S", ADA, 142, 91.6, 362, 864},
    {"L20", ADA, 92, 59.8, 119.5, 864},
    {"RTX 6000 Ada", ADA, 142, 91.1, 364.2, 960},
    {"RTX 4090", ADA_GEFORCE, 128, 82.6, 165.2, 1008},
    {"RTX 4080 SUPER", ADA_GEFORCE, 80, 52.2, 104.4, 736},
    {"RTX 4080", ADA_GEFORCE, 76, 48.7, 97.5, 717},
    {"RTX 4070 Ti", ADA_GEFORCE, 60, 40.1, 80.2, 504},
    {"RTX 4070", ADA_GEFORCE, 46, 29.1, 58.3, 504},
    {"RTX 4060 Ti", ADA_GEFORCE, 34, 22.1, 44.1, 288},
    {"RTX 4060", ADA_GEFORCE, 24, 15.1, 30.2, 272},
    {"H100 PCIe", HOPPER, 114, 51.2, 756, 2000},
    {"H100 NVL", HOPPER, 132, 60, 835.5, 3900},
    {"H100", HOPPER, 132, 66.9, 989.4, 3350},
    {"H200 NVL", HOPPER, 132, 60, 835.5, 4800},
    {"H200", HOPPER, 132, 66.9, 989.4, 4800},
    {"GH200 HBM3e", HOPPER, 132, 66.9, 989.4, 4900},
    {"GH200", HOPPER, 132, 66.9, 989.4, 4000},
    {"H800 PCIe", HOPPER_WITHOUT_FP64, 114, 51.2, 756, 2000},
    {"H800", HOPPER_WITHOUT_FP64, 132, 66.9, 989.4, 3350},
    {"H20 3e", HOPPER_WITHOUT_FP64, 78, 44, 148, 4800},
    {"H20", HOPPER_WITHOUT_FP64, 78, 44, 148, 4000},
    {"B200", BLACKWELL_100, 148, 75, 2250, 7700},
    {"GB200", BLACKWELL_100, 152, 80, 2500, 8000},
    {"B300", BLACKWELL_ULTRA, 148, 75, 2250, 7700},
    {"GB300", BLACKWELL_ULTRA, 152, 80, 2500, 8000},
    {"RTX PRO 6000 Blackwell Workstation", BLACKWELL, 188, 126, 503.8, 1792},
    {"RTX 5090", BLACKWELL_GEFORCE, 170, 104.8, 209.5, 1792},
    {"RTX 5080", BLACKWELL_GEFORCE, 84, 56.3, 112.6, 960},
    {"RTX 5070 Ti", BLACKWELL_GEFORCE, 70, 43.9, 87.9, 896},
    {"RTX 5070", BLACKWELL_GEFORCE, 48, 30.9, 61.7, 672},
    {"MI210", CDNA2, 104, 45.3, 181, 1638},
    {"MI250X", CDNA2, 110, 47.9, 191.5, 1638}, /* each of its two dies is a device */
    {"MI250", CDNA2, 104, 45.3, 181, 1638},
    {"MI300A", CDNA3, 228, 122.6, 980.6, 5300},
    {"MI300X", CDNA3, 304, 163.4, 1307.4, 5300},
    {"MI325X", CDNA3, 304, 163.4, 1307.4, 6000},
    {"MI350X", CDNA4, 256, 144.2, 2306.9, 8000},
    {"MI355X", CDNA4, 256, 157.3, 2516.6, 8000},
};

static bool is_alphanumeric(char byte)
{
    return (byte >= '0' && byte <= '9') || ((byte | ' ') >= 'a' && (byte | ' ') <= 'z');
}

static bool has_word(const char *name, const char *word, size_t length)
{
    for (const char *at = name; *at; at++)
        if ((at == name || !is_alphanumeric(at[-1])) && !strncmp(at, word, length) && !is_alphanumeric(at[length]))
            return true;
    return false;
}

static bool has_words(const char *name, const char *words)
{
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
        if (!has_word(name, words, length))
            return false;
    return true;
}

static const struct card *find_card(const char *name, double multiprocessors)
{
    const struct card *first = NULL;
    for (const struct card *card = cards; card < cards + KT_COUNT(cards); card++) {
        if (!has_words(name, card->words))
            continue;
        if (card->multiprocessors == multiprocessors)
            return card;
        first = first ? first : card;
    }
    return first;
}

static architecture_id find_architecture(const kt_device *device, int64_t capability)
{
    bool is_amd = !strcmp(device->api, "rocm") || has_words(device->name, "AMD");
    architecture_id found = NO_ARCHITECTURE;
    for (architecture_id id = is_amd ? CDNA2 : VOLTA; id < (is_amd ? ARCHITECTURE_COUNT : CDNA2); id++)
        if (architectures[id].capability == capability && has_words(device->name, architectures[id].word))
            found = id;
    return found;
}

static void offer(kt_peak_rate *rate, double per_second, kt_peak_source source)
{
    if (per_second > 0 && isfinite(per_second) && source > rate->source)
        *rate = (kt_peak_rate){per_second, source};
}

/* `share` is of the card's multiprocessors: less than all in a partition, which has about that share of the memory. */
static void offer_card(kt_device_peaks *peaks, const struct card *card, double share)
{
    kt_peak_source source = share == 1 ? KT_PEAK_SOURCE_MAKER : KT_PEAK_SOURCE_DERIVED;
    const uint16_t *rates = architectures[card->architecture].rates;
    for (kt_precision precision = 0; precision < KT_PRECISION_COUNT; precision++) {
        double scale = precision <= KT_PRECISION_FP32 ? card->fp32 / rates[KT_PRECISION_FP32]
                                                      : card->fp16 / rates[KT_PRECISION_FP16];
        offer(&peaks->operations[precision], rates[precision] * scale * share * 1e12, source);
    }
    peaks->cycles_per_second = card->fp32 / rates[KT_PRECISION_FP32] * share * 1e12;
    offer(&peaks->bytes, card->gigabytes_per_second * share * 1e9, source);
}

static void offer_architecture(kt_device_peaks *peaks, architecture_id id, double multiprocessors, double hertz)
{
    hertz = hertz > 0 ? hertz : architectures[id].usual_gigahertz * 1e9;
    peaks->cycles_per_second = id == NO_ARCHITECTURE ? NAN : multiprocessors * hertz;
    for (kt_precision precision = 0; precision < KT_PRECISION_COUNT; precision++)
        offer(&peaks->operations[precision], architectures[id].rates[precision] * multiprocessors * hertz,
              KT_PEAK_SOURCE_DERIVED);
}

static void offer_known(kt_device_peaks *peaks, const kt_tables *tables, const kt_device *device)
{
    double multiprocessors = kt_detail_real(tables, device->detail, KT_KEY_MULTIPROCESSORS);
    const struct card *card = find_card(device->name, multiprocessors);
    double share = card && multiprocessors > 0 ? multiprocessors / card->multiprocessors : 1;
    offer(&peaks->bytes, kt_detail_real(tables, device->detail, KT_KEY_MEMORY_BUS_BYTES_PER_SECOND),
          KT_PEAK_SOURCE_DERIVED);
    /* A laptop's or a "SUPER" part shares its name with a card, and neither its size nor its memory. */
    bool is_variant = has_words(device->name, "Laptop") || (share != 1 && has_words(device->name, "RTX"));
    if (card && !is_variant) {
        offer_card(peaks, card, share);
        return;
    }
    int64_t capability = kt_detail_integer(tables, device->detail, KT_KEY_COMPUTE_CAPABILITY);
    offer_architecture(peaks, card ? card->architecture : find_architecture(device, capability), multiprocessors,
                       kt_detail_real(tables, device->detail, KT_KEY_CLOCK_HZ));
}

kt_device_peaks kt_peaks_of_device(const kt_trace *trace, uint32_t index, const kt_analysis_options *options)
{
    const kt_tables *tables = &trace->tables;
    const kt_device *device = &trace->devices.items[index];
    kt_device_peaks peaks = {.bytes.per_second = NAN};
    for (kt_precision precision = 0; precision < KT_PRECISION_COUNT; precision++)
        peaks.operations[precision].per_second = NAN;
    kt_peak_rate *fp32 = &peaks.operations[KT_PRECISION_FP32];
    offer_known(&peaks, tables, device);
    offer(&peaks.bytes, kt_detail_real(tables, device->detail, KT_KEY_PEAK_BYTES_PER_SECOND), KT_PEAK_SOURCE_MEASURED);
    offer(fp32, kt_detail_real(tables, device->detail, KT_KEY_PEAK_OPERATIONS_PER_SECOND), KT_PEAK_SOURCE_MEASURED);
    offer(&peaks.bytes, options->peak_bytes_per_second, KT_PEAK_SOURCE_STATED);
    offer(fp32, options->peak_operations_per_second, KT_PEAK_SOURCE_STATED);
    return peaks;
}

const char *kt_peak_source_name(kt_peak_source source)
{
    static const char *const names[] = {NULL, "derived", "maker", "measured", "stated"};
    return names[source];
}

const char *kt_peak_source_label(kt_peak_source source)
{
    static const char *const labels[] = {"unknown", "derived from the architecture", "the maker's figure", "measured",
                                         "as stated"};
    return labels[source];
}
