/* Scopes on encoders and in passes, and passes that are scopes. A pass shares its encoder's recorder. */
#include "backend/webgpu/device.h"

#include "base/text.h"

#define misuse(wgpu, ...) kt_diagnose(&(wgpu)->gpu.profiler->diagnostics, KT_DIAGNOSTIC_MISUSE, __VA_ARGS__)

/* Finding a target's recorder */

static inline kt_recorder *find_recorder(kt_wgpu *wgpu, kt_wgpu_object target)
{
    if (KT_UNLIKELY(!target.handle))
        return NULL;
    if (target.kind == KT_WGPU_ENCODER)
        return kt_gpu_find_recorder(&wgpu->gpu, (uintptr_t)target.handle);
    return kt_wgpu_recorder_of_pass(wgpu, target.handle);
}

KT_COLD static kt_recorder *acquire_recorder_slowly(kt_wgpu *wgpu, kt_wgpu_object target, const kt_recorder *finished)
{
    kt_profiler *profiler = wgpu->gpu.profiler;
    if (kt_profiler_is_inherited(profiler))
        return NULL;
    if (!target.handle || finished) {
        misuse(wgpu, "a scope cannot begin on an encoder or a pass that is %s", finished ? "finished" : "null");
        return NULL;
    }
    if (target.kind != KT_WGPU_ENCODER) {
        misuse(wgpu, "a pass can hold scopes only if kt_wgpu_begin_compute_pass or kt_wgpu_begin_render_pass began it");
        kt_profiler_count(profiler, KT_TIMING_DROPPED, "kerntime did not begin its pass", 1);
        return NULL;
    }
    kt_recorder *recorder = kt_wgpu_start_recording(wgpu, target.handle);
    if (!recorder)
        kt_profiler_count(profiler, KT_TIMING_DROPPED, "memory ran out", 1);
    return recorder;
}

static inline kt_recorder *acquire_recorder(kt_wgpu *wgpu, kt_wgpu_object target)
{
    kt_recorder *recorder = find_recorder(wgpu, target);
    if (KT_LIKELY(recorder && !kt_wgpu_recording_of(recorder)->command_buffer))
        return recorder;
    return acquire_recorder_slowly(wgpu, target, recorder);
}

/* Commands */

static inline void write_timestamp(const kt_wgpu *wgpu, const kt_recorder *recorder, kt_wgpu_object target,
                                   kt_slot slot)
{
    if (kt_slot_is_timed(slot))
        wgpu->driver.write_timestamp(target, ((kt_wgpu_queries *)recorder->block->driver)->set, kt_slot_place(slot));
}

KT_COLD static const char *skip_utf8(const char *end)
{
    for (const char *next = end; *next && kt_utf8_next(&next) != KT_REPLACEMENT_CHARACTER;)
        end = next;
    return end;
}

/* WebGPU's text must be UTF-8, so a group's label stops short of anything else. */
static inline size_t valid_length(const char *label)
{
    const char *end = label;
    while ((signed char)*end > 0)
        end++;
    return (size_t)((*end ? skip_utf8(end) : end) - label);
}

static inline uint32_t *group_count(kt_recorder *recorder, kt_wgpu_object target)
{
    return &kt_wgpu_recording_of(recorder)->group_counts[target.kind != KT_WGPU_ENCODER];
}

/* Notes in the scope how many groups were open before it, which is what its end goes back to. */
static inline void push_group(const kt_wgpu *wgpu, kt_recorder *recorder, kt_wgpu_object target, kt_open_scope *open)
{
    open->driver = *group_count(recorder, target);
    if (!wgpu->may_push_groups || !kt_markers_are_on(wgpu->gpu.profiler))
        return;
    const char *label = kt_recorder_label(recorder, open);
    wgpu->driver.push_group(target, label, valid_length(label));
    ++*group_count(recorder, target);
}

static inline void pop_groups(const kt_wgpu *wgpu, kt_recorder *recorder, kt_wgpu_object target, uint32_t kept)
{
    for (uint32_t *count = group_count(recorder, target); *count > kept; --*count)
        wgpu->driver.pop_group(target);
}

/* Scopes */

/* Any command on an encoder whose pass is open would spoil the whole encoder. */
static inline bool is_locked(kt_recorder *recorder, kt_wgpu_object target)
{
    return KT_UNLIKELY(target.kind == KT_WGPU_ENCODER && kt_wgpu_recording_of(recorder)->pass);
}

/* Why a scope that begins now cannot be timed, or KT_WGPU_TIMED. */
static inline kt_slot find_obstacle(const kt_wgpu *wgpu, kt_recorder *recorder, kt_wgpu_object target)
{
    if (is_locked(recorder, target))
        return KT_SLOT_REASON(KT_WGPU_MISPLACED);
    if (!kt_timer_is_on(wgpu->gpu.profiler))
        return KT_SLOT_TIMER_OFF;
    return target.kind == KT_WGPU_ENCODER ? wgpu->in_encoders : wgpu->in_passes;
}

KT_COLD static kt_scope begin_misplaced(const kt_wgpu *wgpu, kt_recorder *recorder, kt_open_scope *open)
{
    misuse(wgpu, "the scope \"%.200s\" began on an encoder whose pass is open", kt_recorder_label(recorder, open));
    open->driver = UINT32_MAX;
    return kt_recorder_handle(recorder, open);
}

KT_INLINE kt_scope begin(kt_wgpu *gpu, kt_wgpu_object target, const kt_scope *parent, kt_scope_label label)
{
    kt_recorder *recorder = gpu ? acquire_recorder(gpu, target) : NULL;
    if (!recorder)
        return (kt_scope){0};
    kt_slot reason = find_obstacle(gpu, recorder, target);
    uint32_t slot_count = reason == KT_WGPU_TIMED;
    kt_open_scope *open = parent ? kt_recorder_begin_in(recorder, *parent, KT_PASS_ON(label), slot_count, reason)
                                 : kt_recorder_begin(recorder, label, slot_count, reason);
    if (!open)
        return (kt_scope){0};

    kt_wgpu_recording *recording = kt_wgpu_recording_of(recorder);
    if (recording->pass) /* scopes around it may have been given up since it began */
        recording->pass_depth = KT_MIN(recording->pass_depth, kt_recorder_depth(recorder) - 1);
    if (is_locked(recorder, target))
        return begin_misplaced(gpu, recorder, open);
    kt_scope scope = kt_recorder_handle(recorder, open);
    push_group(gpu, recorder, target, open);
    write_timestamp(gpu, recorder, target, open->slot);
    return scope;
}

/* Encoders get a copy of their own, with no questions in it about the kind of target. */
KT_INLINE kt_scope begin_static(kt_wgpu *gpu, kt_wgpu_object target, kt_scope_label label)
{
    if (target.kind == KT_WGPU_ENCODER)
        return begin(gpu, (kt_wgpu_object){KT_WGPU_ENCODER, target.handle}, NULL, label);
    return begin(gpu, target, NULL, label);
}

kt_scope kt_wgpu_begin_at_(kt_wgpu *gpu, kt_wgpu_object target, const char *label, const char *file, int line)
{
    return begin(gpu, target, NULL, kt_copied_label(label, file, line));
}

kt_scope kt_wgpu_begin_static_at_(kt_wgpu *gpu, kt_wgpu_object target, const char *label, const char *file, int line)
{
    return begin_static(gpu, target, kt_static_label(label, file, line));
}

kt_scope kt_wgpu_begin_in_at_(kt_wgpu *gpu, kt_wgpu_object target, kt_scope parent, const char *label, const char *file,
                              int line)
{
    return begin(gpu, target, &parent, kt_copied_label(label, file, line));
}

kt_scope kt_wgpu_begin_(kt_wgpu *gpu, kt_wgpu_object target, const char *label)
{
    return kt_wgpu_begin_at_(gpu, target, label, NULL, 0);
}

kt_scope kt_wgpu_begin_static_(kt_wgpu *gpu, kt_wgpu_object target, const char *label)
{
    return begin_static(gpu, target, kt_static_label(label, NULL, 0));
}

kt_scope kt_wgpu_begin_in_(kt_wgpu *gpu, kt_wgpu_object target, kt_scope parent, const char *label)
{
    return kt_wgpu_begin_in_at_(gpu, target, parent, label, NULL, 0);
}

KT_INLINE void end(const kt_wgpu *wgpu, kt_recorder *recorder, kt_wgpu_object target, const kt_open_scope *open)
{
    kt_slot slot = open->slot;
    if (kt_slot_is_timed(slot)) {
        slot = kt_recorder_reserve(recorder, 1, false);
        write_timestamp(wgpu, recorder, target, slot);
    }
    pop_groups(wgpu, recorder, target, open->driver);
    kt_recorder_end(recorder, slot);
}

/* A scope that was begun in the pass lies above its depth, and one on the encoder below. */
static inline bool is_misplaced(kt_recorder *recorder, kt_wgpu_object target, kt_scope scope)
{
    const kt_wgpu_recording *recording = kt_wgpu_recording_of(recorder);
    return target.kind == KT_WGPU_ENCODER ? recording->pass != NULL : scope.id >> 32 < recording->pass_depth;
}

KT_INLINE void check_and_end(kt_wgpu *gpu, kt_wgpu_object target, kt_scope scope)
{
    if (!gpu || !scope.recorder)
        return;
    kt_recorder *recorder = find_recorder(gpu, target);
    if (KT_UNLIKELY(!recorder)) {
        kt_diagnose(&gpu->gpu.profiler->diagnostics, KT_DIAGNOSTIC_UNMATCHED_END,
                    "a scope was ended on an encoder or a pass that has none open");
        return;
    }
    kt_open_scope *open = kt_recorder_closing(recorder, scope);
    if (!open)
        return;
    if (KT_LIKELY(!is_misplaced(recorder, target, scope))) {
        end(gpu, recorder, target, open);
        return;
    }
    /* Its debug group is closed with the one around it, or when the encoder is finished. */
    if (open->slot != KT_SLOT_REASON(KT_WGPU_MISPLACED))
        misuse(gpu, "the scope \"%.200s\" must end where it began, and with no pass open inside it",
               kt_recorder_label(recorder, open));
    kt_recorder_end(recorder, KT_SLOT_REASON(KT_WGPU_MISPLACED));
}

void kt_wgpu_end_(kt_wgpu *gpu, kt_wgpu_object target, kt_scope scope)
{
    if (target.kind == KT_WGPU_ENCODER)
        check_and_end(gpu, (kt_wgpu_object){KT_WGPU_ENCODER, target.handle}, scope);
    else
        check_and_end(gpu, target, scope);
}

/* Passes */

static bool is_open(const kt_recorder *recorder, kt_scope scope)
{
    uint32_t index = (uint32_t)(scope.id >> 32);
    return scope.recorder && index < kt_recorder_depth(recorder) &&
           recorder->open.items[index].serial == (uint32_t)scope.id;
}

/* For a pass that the driver has ended. */
static void close_pass(const kt_wgpu *wgpu, kt_recorder *recorder)
{
    kt_wgpu_recording *recording = kt_wgpu_recording_of(recorder);
    kt_wgpu_forget_pass(recorder);
    kt_recorder_abandon(recorder, recording->pass_depth, false);
    if (!is_open(recorder, recording->pass_scope))
        return;
    kt_wgpu_object encoder = {KT_WGPU_ENCODER, recording->encoder};
    const kt_open_scope *open = kt_recorder_closing(recorder, recording->pass_scope);
    if (recording->has_pass_writes) {
        pop_groups(wgpu, recorder, encoder, open->driver);
        kt_recorder_end(recorder, open->slot + 1);
    } else {
        end(wgpu, recorder, encoder, open);
    }
}

/* The program could not have gone on with the encoder if the pass were still open. */
static void close_forgotten_pass(const kt_wgpu *wgpu, kt_recorder *recorder)
{
    if (!kt_wgpu_recording_of(recorder)->pass)
        return;
    misuse(wgpu, "a pass that kerntime began must end with kt_wgpu_end_compute_pass or kt_wgpu_end_render_pass");
    if (!kt_wgpu_recording_of(recorder)->has_pass_writes && kt_wgpu_recording_of(recorder)->pass_scope.recorder)
        kt_recorder_abandon(recorder, (uint32_t)(kt_wgpu_recording_of(recorder)->pass_scope.id >> 32), false);
    close_pass(wgpu, recorder);
}

static kt_open_scope *begin_pass_scope(const kt_wgpu *wgpu, kt_recorder *recorder, kt_scope_label label,
                                       bool has_timestamps)
{
    kt_wgpu_recording *recording = kt_wgpu_recording_of(recorder);
    kt_wgpu_object encoder = {KT_WGPU_ENCODER, recording->encoder};
    kt_slot reason = kt_timer_is_on(wgpu->gpu.profiler) ? wgpu->at_boundaries : KT_SLOT_TIMER_OFF;
    if (reason == KT_WGPU_TIMED && has_timestamps && wgpu->in_encoders != KT_WGPU_TIMED)
        reason = KT_SLOT_REASON(KT_WGPU_WRITES_TAKEN);
    uint32_t slot_count = has_timestamps ? 1 : 2;
    kt_open_scope *open = kt_recorder_begin(recorder, label, reason == KT_WGPU_TIMED ? slot_count : 0, reason);
    if (!open)
        return NULL;
    push_group(wgpu, recorder, encoder, open);
    if (has_timestamps)
        write_timestamp(wgpu, recorder, encoder, open->slot);
    return open;
}

void *kt_wgpu_begin_pass_at_(kt_wgpu *gpu, void *encoder, kt_wgpu_kind kind, const void *descriptor,
                             bool has_timestamps, const char *label, kt_scope *scope, const char *file, int line)
{
    kt_recorder *recorder = acquire_recorder(gpu, (kt_wgpu_object){KT_WGPU_ENCODER, encoder});
    if (!recorder)
        return gpu->driver.begin_pass(encoder, kind, descriptor, NULL, 0);
    close_forgotten_pass(gpu, recorder);

    kt_wgpu_recording *recording = kt_wgpu_recording_of(recorder);
    const kt_open_scope *open =
        label ? begin_pass_scope(gpu, recorder, kt_copied_label(label, file, line), has_timestamps) : NULL;
    recording->has_pass_writes = open && !has_timestamps && kt_slot_is_timed(open->slot);
    recording->pass_scope = kt_recorder_handle(recorder, open);
    recording->pass_depth = kt_recorder_depth(recorder);
    void *query_set = recording->has_pass_writes ? ((kt_wgpu_queries *)recorder->block->driver)->set : NULL;
    void *pass =
        gpu->driver.begin_pass(encoder, kind, descriptor, query_set, query_set ? kt_slot_place(open->slot) : 0);

    recording->pass = pass ? kt_wgpu_remember_pass(gpu, pass, recorder) : NULL;
    if (!recording->pass && open) {
        /* Its end will not be seen. The group stays open until the one around it is closed. */
        kt_recorder_end(recorder, recording->has_pass_writes ? open->slot + 1 : KT_SLOT_EXHAUSTED);
    } else if (scope) {
        *scope = recording->pass_scope;
    }
    return pass;
}

void *kt_wgpu_begin_pass_(kt_wgpu *gpu, void *encoder, kt_wgpu_kind kind, const void *descriptor, bool has_timestamps,
                          const char *label, kt_scope *scope)
{
    return kt_wgpu_begin_pass_at_(gpu, encoder, kind, descriptor, has_timestamps, label, scope, NULL, 0);
}

void kt_wgpu_end_pass_(kt_wgpu *gpu, kt_wgpu_object pass)
{
    kt_recorder *recorder = find_recorder(gpu, pass);
    if (recorder)
        pop_groups(gpu, recorder, pass, 0);
    gpu->driver.end_pass(pass);
    if (recorder)
        close_pass(gpu, recorder);
}

void kt_wgpu_close_scopes(kt_wgpu *wgpu, kt_recorder *recorder)
{
    close_forgotten_pass(wgpu, recorder);
    kt_recorder_abandon(recorder, 0, false);
    pop_groups(wgpu, recorder, (kt_wgpu_object){KT_WGPU_ENCODER, kt_wgpu_recording_of(recorder)->encoder}, 0);
}
