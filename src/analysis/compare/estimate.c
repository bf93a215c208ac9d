#include "analysis/compare/estimate.h"

#include <math.h>

#define CORRELATION_LIMIT 0.5

/* Of the variance. Ten pairs of unrelated batches leave less about one time in twenty. */
#define MOST_LEFT_BY_PAIRING 0.5

kt_estimate kt_exact(double value)
{
    return (kt_estimate){value, 0, .freedom = KT_FREEDOM_LIMIT};
}

kt_estimate kt_estimate_times(kt_estimate estimate, double factor)
{
    estimate.value *= factor;
    estimate.error *= factor;
    estimate.error_between_runs *= factor;
    for (size_t i = 0; i < KT_BATCH_COUNT; i++)
        estimate.means[i] *= factor;
    return estimate;
}

static bool is_nothing(const kt_estimate *estimate)
{
    return estimate->value == 0 && estimate->error == 0;
}

kt_estimate kt_estimate_plus(kt_estimate one, kt_estimate other)
{
    kt_estimate sum = {one.value + other.value, one.error + other.error, KT_MIN(one.freedom, other.freedom),
                       .error_between_runs = one.error_between_runs + other.error_between_runs};
    if (one.length == other.length || is_nothing(&one) || is_nothing(&other))
        sum.length = KT_MAX(one.length, other.length);
    for (size_t i = 0; i < KT_BATCH_COUNT; i++)
        sum.means[i] = one.means[i] + other.means[i];
    return sum;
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

/* What correlation is left between neighbouring batches widens the error, as for a first-order process. */
static double error_of_batches(const kt_estimate *series)
{
    size_t count = KT_MIN(series->length, KT_BATCH_COUNT);
    double squares = 0;
    double products = 0;
    double previous = 0;
    for (size_t i = 0; i < count; i++) {
        double deviation = series->means[i] - series->value;
        squares += deviation * deviation;
        products += deviation * previous;
        previous = deviation;
    }
    double n = (double)count;
    double correlation = squares > 0 ? KT_MIN(KT_MAX(products / squares + 1 / n, 0), CORRELATION_LIMIT) : 0;
    return sqrt(squares / (n - 1) / n * (1 + correlation) / (1 - correlation));
}

kt_estimate kt_batches_mean(const kt_batches *batches)
{
    size_t count = batch_count(batches);
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += batches->sums[i];
    kt_estimate mean = {count ? total / (double)batches->length : NAN, NAN, .freedom = (double)count - 1};
    mean.length = batches->length;
    for (size_t i = 0; i < count; i++)
        mean.means[i] = batches->sums[i] / (double)(first_place(batches, i + 1) - first_place(batches, i));
    mean.error = mean.length < KT_FEWEST_SAMPLES ? NAN : error_of_batches(&mean);
    return mean;
}

kt_estimate kt_with_rough_error(kt_estimate estimate)
{
    if (isnan(estimate.error) && estimate.length > 1)
        estimate.error = error_of_batches(&estimate);
    return estimate;
}

kt_estimate kt_mean_of_runs(const kt_estimate *runs, size_t count)
{
    if (count == 1)
        return runs[0];
    double n = (double)count;
    kt_estimate mean = kt_exact(0);
    double within = 0;
    double between = 0;
    bool are_equally_long = true;
    for (size_t i = 0; i < count; i++) {
        mean = kt_estimate_plus(mean, kt_estimate_times(runs[i], 1 / n));
        within += isnan(runs[i].error) ? 0 : runs[i].error * runs[i].error / n;
        are_equally_long &= runs[i].length == runs[0].length;
    }
    for (size_t i = 0; i < count; i++)
        between += (runs[i].value - mean.value) * (runs[i].value - mean.value) / (n - 1);
    mean.error = sqrt(KT_MAX(between, within) / n);
    mean.error_between_runs = sqrt(between / n);
    mean.freedom = n - 1;
    mean.length = are_equally_long ? runs[0].length : 0;
    return mean;
}

static double paired_error(kt_estimate before, kt_estimate after)
{
    kt_estimate differences = kt_estimate_plus(after, kt_estimate_times(before, -1));
    return fmax(error_of_batches(&differences), hypot(before.error_between_runs, after.error_between_runs));
}

kt_estimate kt_difference(kt_estimate before, kt_estimate after)
{
    double one = before.error * before.error;
    double two = after.error * after.error;
    if (before.length >= KT_FEWEST_SAMPLES && before.length == after.length) {
        double error = paired_error(before, after);
        if (error * error < MOST_LEFT_BY_PAIRING * (one + two))
            return (kt_estimate){after.value - before.value, error, .freedom = KT_MIN(before.freedom, after.freedom)};
    }
    double freedom = (one + two) * (one + two) / (one * one / before.freedom + two * two / after.freedom);
    return (kt_estimate){after.value - before.value, sqrt(one + two),
                         .freedom = freedom > 0 ? freedom : KT_FREEDOM_LIMIT};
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
