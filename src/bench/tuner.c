/* Races the candidates: each runs a round in turn, so that drifting clocks touch all alike, and losers drop out. */
#include "base/os/format.h"
#include "base/store.h"
#include "bench/keeper.h"
#include "bench/sampler.h"

#include <inttypes.h>
#include <stdlib.h>

/* Before there are intervals, a candidate whose best round is this much slower than the leader's worst is out. */
#define HOPELESS 1.05
#define HOPELESS_ROUNDS 2

typedef struct entrant {
    kt_trial trial; /* KT_TRIAL_CLOSE while it is in the race */
    kt_sampler sampler;
} entrant;

typedef struct owned_tuning {
    kt_tuning tuning;
    kt_keeper keeper;
} owned_tuning;

typedef KT_ARRAY(entrant) entrants;

static bool is_racing(const entrant *entrant)
{
    return entrant->trial.outcome == KT_TRIAL_CLOSE;
}

/* A candidate's failure is its own, unless memory ran out. */
static kt_status excuse(entrant *entrant, kt_status status)
{
    if (status != KT_OK)
        entrant->trial.outcome = KT_TRIAL_FAILED;
    return status == KT_ERROR_MEMORY ? status : KT_OK;
}

static bool are_outputs_right(const kt_bench_desc *desc)
{
    for (size_t i = 0; i < desc->output_count; i++)
        if (!kt_check_output(&desc->outputs[i]).has_passed)
            return false;
    return true;
}

/* Right outputs that stay on the device would pass a later candidate that leaves some unwritten, and so wins. */
static kt_status demand_clearing(const kt_sampler *sampler)
{
    const kt_bench_desc *desc = sampler->desc;
    int64_t ns;
    if (!desc->readback || !desc->output_count)
        return KT_OK;
    KT_TRY(kt_sampler_call(sampler, desc->upload, "upload", &ns));
    KT_TRY(kt_sampler_call(sampler, desc->readback, "readback", &ns));
    if (!are_outputs_right(desc))
        return KT_OK;
    return kt_fail(KT_ERROR_ARGUMENT, "the outputs pass their check with no dispatch, so a wrong candidate could pass "
                                      "on another's results; have the upload callback clear them");
}

/* All are checked before any is timed, since a fast wrong one would knock out right ones. */
static kt_status qualify(entrants *entrants, const kt_bench_desc *desc)
{
    bool has_reference = false;
    bool has_passed = false;
    KT_EACH(entrant, entrants) {
        int64_t ns;
        KT_TRY(excuse(entrant, kt_sampler_run_once(&entrant->sampler, &ns, &ns)));
        if (is_racing(entrant) && !has_reference)
            KT_TRY(kt_sampler_call(&entrant->sampler, desc->reference, "reference", &ns));
        has_reference |= is_racing(entrant);
        if (is_racing(entrant) && !are_outputs_right(desc))
            entrant->trial.outcome = KT_TRIAL_WRONG;
        if (is_racing(entrant) && !has_passed && entrant != kt_array_last(entrants))
            KT_TRY(demand_clearing(&entrant->sampler));
        has_passed |= is_racing(entrant);
    }
    return KT_OK;
}

static entrant *leader_of(const entrants *entrants)
{
    entrant *leader = NULL;
    KT_EACH(entrant, entrants)
        if (is_racing(entrant) && entrant->sampler.rounds.count &&
            (!leader || entrant->sampler.median_ns < leader->sampler.median_ns))
            leader = entrant;
    return leader;
}

static bool has_lost(const kt_sampler *sampler, const kt_sampler *leader)
{
    size_t rounds = KT_MIN(sampler->rounds.count, leader->rounds.count);
    double margin = rounds >= KT_FEWEST_ROUNDS ? 1 : HOPELESS;
    return rounds >= HOPELESS_ROUNDS && (double)sampler->low_ns > margin * (double)leader->high_ns;
}

static kt_status race(entrants *entrants, int64_t warm_up_ns)
{
    int64_t share_ns = warm_up_ns / (int64_t)entrants->count;
    KT_EACH(entrant, entrants)
        if (is_racing(entrant))
            KT_TRY(excuse(entrant, kt_sampler_warm_up(&entrant->sampler, share_ns)));
    for (size_t undecided = 2; undecided;) {
        KT_EACH(entrant, entrants)
            if (is_racing(entrant) && entrant->sampler.spent_ns < entrant->sampler.desc->time_limit_ns)
                KT_TRY(excuse(entrant, kt_sampler_add_round(&entrant->sampler)));
        const entrant *leader = leader_of(entrants);
        size_t racing = 0;
        undecided = 0;
        KT_EACH(entrant, entrants) {
            if (is_racing(entrant) && leader && has_lost(&entrant->sampler, &leader->sampler))
                entrant->trial.outcome = KT_TRIAL_SLOWER;
            racing += is_racing(entrant);
            undecided += is_racing(entrant) && !kt_sampler_is_done(&entrant->sampler);
        }
        if (racing == 1 && leader && leader->sampler.rounds.count >= KT_FEWEST_ROUNDS)
            break;
    }
    return KT_OK;
}

static kt_status declare(owned_tuning *owned, entrants *entrants)
{
    entrant *winner = leader_of(entrants);
    if (!winner)
        return kt_fail(KT_ERROR_CALLBACK, "each of the %zu candidates failed or gave wrong output", entrants->count);
    winner->trial.outcome = KT_TRIAL_BEST;
    kt_tuning *tuning = &owned->tuning;
    tuning->best = winner->sampler.candidate;
    tuning->median_ns = winner->sampler.median_ns;
    KT_EACH(entrant, entrants) {
        kt_trial *trial = &entrant->trial;
        trial->sample_count = entrant->sampler.samples.count;
        trial->median_ns = trial->sample_count ? entrant->sampler.median_ns : KT_ABSENT;
        if (is_racing(entrant) && !trial->sample_count)
            trial->outcome = KT_TRIAL_FAILED;
        tuning->trials = kt_keep_item(&owned->keeper, tuning->trials, &tuning->trial_count,
                                      kt_keep_bytes(&owned->keeper, trial, sizeof *trial));
    }
    return owned->keeper.has_failed ? kt_fail_memory() : KT_OK;
}

static kt_status measure(owned_tuning *owned, kt_runner *runner, const kt_bench_desc *bench, size_t count)
{
    entrants entrants = {0};
    if (!kt_array_resize(&entrants, count))
        return kt_fail_memory();
    for (size_t i = 0; i < count; i++)
        entrants.items[i] = (entrant){{.outcome = KT_TRIAL_CLOSE}, {.runner = runner, .desc = bench, .candidate = i}};
    kt_status status = qualify(&entrants, bench);
    if (status == KT_OK)
        status = race(&entrants, bench->warm_up_ns);
    if (status == KT_OK)
        status = declare(owned, &entrants);
    KT_EACH(entrant, &entrants)
        kt_sampler_free(&entrant->sampler);
    kt_array_free(&entrants);
    return status;
}

static void put_key(kt_buffer *key, kt_runner *runner, const kt_tune_desc *desc)
{
    kt_put_device_key(key, kt_runner_device(runner));
    kt_print(key, "|%s|", desc->key);
    for (size_t i = 0; i < desc->candidate_count; i++) {
        const kt_candidate *candidate = &desc->candidates[i];
        kt_print(key, "%s%ux%ux%u%s%s", i ? "," : "", candidate->group_size[0], KT_MAX(candidate->group_size[1], 1),
                 KT_MAX(candidate->group_size[2], 1), candidate->name ? ":" : "",
                 candidate->name ? candidate->name : "");
    }
}

static bool recall(const kt_store *store, const char *key, size_t candidate_count, kt_tuning *tuning)
{
    kt_buffer value = {0};
    if (kt_store_get(store, key, &value)) {
        char *rest;
        tuning->best = strtoull(kt_buffer_text(&value), &rest, 10);
        tuning->median_ns = strtoll(rest, NULL, 10);
        tuning->is_remembered = tuning->best < candidate_count && *rest == ' ' && tuning->median_ns >= 0;
    }
    kt_buffer_free(&value);
    return tuning->is_remembered;
}

static void remember(const kt_store *store, const char *key, const kt_tuning *tuning)
{
    char value[64];
    kt_format(value, sizeof value, "%zu %" PRId64, tuning->best, tuning->median_ns);
    if (kt_store_put(store, key, value) != KT_OK)
        kt_diagnose(store->diagnostics, KT_DIAGNOSTIC_OUTPUT, "the tuner's answer was not kept: %s", kt_last_error());
}

kt_status kt_tune(kt_runner *runner, const kt_tune_desc *desc, kt_tuning **tuning)
{
    if (tuning)
        *tuning = NULL;
    kt_tune_desc settings;
    KT_TRY(kt_read_desc(&settings, sizeof settings, desc));
    if (!runner || !tuning || !settings.key || !settings.candidates || !settings.candidate_count)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_tune needs a runner, a key, candidates and a place for the answer");
    kt_bench_desc bench;
    KT_TRY(kt_read_bench_desc(&bench, settings.bench));

    kt_diagnostics diagnostics = {.log = settings.log};
    kt_store store = {"tuning", settings.path, &diagnostics};
    kt_buffer key = {0};
    put_key(&key, runner, &settings);
    owned_tuning *owned = KT_NEW(NULL, owned_tuning);
    kt_status status = owned ? kt_buffer_finish(&key) : kt_fail_memory();
    if (status == KT_OK &&
        (settings.ignores_memory || !recall(&store, kt_buffer_text(&key), settings.candidate_count, &owned->tuning))) {
        status = measure(owned, runner, &bench, settings.candidate_count);
        if (status == KT_OK)
            remember(&store, kt_buffer_text(&key), &owned->tuning);
    }
    kt_buffer_free(&key);
    if (status == KT_OK)
        *tuning = &owned->tuning;
    else
        kt_tuning_destroy((kt_tuning *)owned);
    return status;
}

void kt_tuning_destroy(kt_tuning *tuning)
{
    owned_tuning *owned = (owned_tuning *)tuning;
    if (owned)
        kt_arena_free(&owned->keeper.arena);
    kt_free(NULL, owned);
}
