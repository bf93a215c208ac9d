#include "analysis/compare/estimate.h"

#include <math.h>

#define CORRELATION_LIMIT 0.5

kt_estimate kt_exact(double value)
{
    return (kt_estimate){value, 0, KT_FREEDOM_LIMIT};
}

kt_estimate kt_estimate_times(kt_estimate estimate, double factor)
{
    return (kt_estimate){estimate.value * factor, estimate.error * factor, estimate.freedom};
}

static size_t batch_count(const kt_batches *batches)
{
    return KT_MIN(batches->length, KT_BATCH_COUNT);
}

void kt_batches_add(kt_batches *batches, size_t place, double amount)
{
    batches->sums[place * batch_count(batches) / batches->length] += amount;
}

static size_t first_place(const kt_batches *batches, size_t batch)
{
    return (batch * batches->length + batch_count(batches) - 1) / batch_count(batches);
}

kt_estimate kt_batches_mean(const kt_batches *batches)
{
    size_t count = batch_count(batches);
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += batches->sums[i];
    kt_estimate mean = {count ? total / (double)batches->length : NAN, NAN, (double)count - 1};
    if (batches->length < KT_FEWEST_SAMPLES)
        return mean;
    double squares = 0;
    double products = 0;
    double previous = 0;
    for (size_t i = 0; i < count; i++) {
        double deviation =
            batches->sums[i] / (double)(first_place(batches, i + 1) - first_place(batches, i)) - mean.value;
        squares += deviation * deviation;
        products += deviation * previous;
        previous = deviation;
    }
    /* What correlation is left between neighbouring batches widens the error, as for a first-order process. */
    double correlation = squares > 0 ? KT_MIN(KT_MAX(products / squares + 1 / (double)count, 0), CORRELATION_LIMIT) : 0;
    mean.error = sqrt(squares / mean.freedom / (double)count * (1 + correlation) / (1 - correlation));
    return mean;
}

kt_estimate kt_mean_of_runs(const kt_estimate *runs, size_t count)
{
    if (count == 1)
        return runs[0];
    double n = (double)count;
    double mean = 0;
    double within = 0;
    double between = 0;
    for (size_t i = 0; i < count; i++) {
        mean += runs[i].value / n;
        within += isnan(runs[i].error) ? 0 : runs[i].error * runs[i].error / n;
    }
    for (size_t i = 0; i < count; i++)
        between += (runs[i].value - mean) * (runs[i].value - mean) / (n - 1);
    return (kt_estimate){mean, sqrt(KT_MAX(between, within) / n), n - 1};
}

kt_estimate kt_difference(kt_estimate before, kt_estimate after)
{
    double one = before.error * before.error;
    double two = after.error * after.error;
    double freedom = (one + two) * (one + two) / (one * one / before.freedom + two * two / after.freedom);
    return (kt_estimate){after.value - before.value, sqrt(one + two), freedom > 0 ? freedom : KT_FREEDOM_LIMIT};
}

/* The chance that Student's t lies within sqrt(freedom) * tan(angle) of zero, by its finite series. */
static double chance_within(double angle, unsigned freedom)
{
    bool is_odd = freedom % 2;
    double term = is_odd ? cos(angle) : 1;
    double sum = freedom > 1 ? term : 0;
    for (unsigned k = 2 + is_odd; k < freedom; k += 2) {
        term *= cos(angle) * cos(angle) * (k - 1) / k;
        sum += term;
    }
    return is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double kt_student_reach(kt_student *student, double freedom)
{
    unsigned whole = freedom >= 1 ? (unsigned)KT_MIN(freedom + 1e-9, KT_FREEDOM_LIMIT) : 1;
    if (student->known[whole] == 0) {
        double low = 0;
        double high = M_PI_2;
        for (int step = 0; step < 50; step++)
            *(chance_within((low + high) / 2, whole) < 1 - student->risk ? &low : &high) = (low + high) / 2;
        student->known[whole] = sqrt(whole) * tan(low);
    }
    return student->known[whole];
}
