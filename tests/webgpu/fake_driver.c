#include "fake_driver.h"

#include "base/memory.h"
#include "support/test.h"

#include <math.h>

#define UNWRITTEN UINT64_C(0xdeadbeefdeadbeef)

typedef struct object object;

typedef struct command {
    enum {
        WORK,
        STAMP,
        RESOLVE,
        COPY
    } type;
    object *from, *to; /* both are referenced */
    uint64_t first, count, offset;
} command;

struct object {
    unsigned references;

    KT_ARRAY(command) commands;
    object *encoder;    /* of a pass */
    command last_stamp; /* that a pass writes as it ends */
    unsigned group_depth;
    bool is_locked, is_finished, has_resolve;

    uint64_t *words;
    uint64_t word_count;
    bool is_mappable, is_mapped;
    void *ticket;
    object *next_mapping;
};

fake_webgpu fake;
static object *mappings;

static object *create(uint64_t word_count)
{
    object *created = KT_NEW(NULL, object);
    assert_non_null(created);
    *created = (object){.references = 1, .word_count = word_count};
    created->words = kt_allocate(NULL, word_count + 1, sizeof(uint64_t));
    fake.live_objects++;
    return created;
}

static object *hold(object *held)
{
    if (held)
        held->references++;
    return held;
}

static void drop(object *dropped)
{
    if (!dropped || --dropped->references)
        return;
    KT_EACH(each, &dropped->commands) {
        drop(each->from);
        drop(each->to);
    }
    drop(dropped->encoder);
    kt_array_free(&dropped->commands);
    kt_free(NULL, dropped->words);
    kt_free(NULL, dropped);
    fake.live_objects--;
}

static void retain(kt_wgpu_object held)
{
    if (held.kind != KT_WGPU_DEVICE)
        hold(held.handle);
}

static void release(kt_wgpu_object dropped)
{
    if (dropped.kind != KT_WGPU_DEVICE)
        drop(dropped.handle);
}

static void *create_plain(void *device)
{
    (void)device;
    return create(0);
}

static void *create_query_set(void *device, uint32_t count)
{
    (void)device;
    assert_in_range(count, 1, 4096);
    if (fake.is_out_of_memory)
        return NULL;
    object *set = create(count);
    for (uint32_t i = 0; i < count; i++)
        set->words[i] = UNWRITTEN;
    fake.query_set_count++;
    return set;
}

static void *create_buffer(void *device, uint64_t size, kt_wgpu_use use)
{
    (void)device;
    object *buffer = fake.is_out_of_memory ? NULL : create(size / sizeof(uint64_t));
    if (buffer)
        buffer->is_mappable = use == KT_WGPU_FOR_MAPPING;
    return buffer;
}

/* Recording */

static object *writable(void *target)
{
    object *checked = target;
    assert_false(checked->is_locked || checked->is_finished);
    return checked;
}

static void append(void *target, command added)
{
    object *into = writable(target)->encoder ? writable(target)->encoder : target;
    hold(added.from);
    hold(added.to);
    assert_true(kt_array_push(&into->commands, added));
}

void fake_webgpu_work(kt_wgpu_object target, int64_t ns)
{
    append(target.handle, (command){.type = WORK, .count = (uint64_t)ns});
}

static void write_timestamp(kt_wgpu_object target, void *query_set, uint32_t query)
{
    assert_true(fake.capabilities & (target.kind == KT_WGPU_ENCODER ? KT_WGPU_IN_ENCODERS : KT_WGPU_IN_PASSES));
    append(target.handle, (command){.type = STAMP, .to = query_set, .first = query});
}

static void push_group(kt_wgpu_object target, const char *label, size_t length)
{
    assert_null(memchr(label, 0xff, length));
    writable(target.handle)->group_depth++;
    fake.group_count++;
}

static void pop_group(kt_wgpu_object target)
{
    assert_true(writable(target.handle)->group_depth-- > 0);
}

static void *begin_pass(void *encoder, kt_wgpu_kind kind, const void *descriptor, void *query_set, uint32_t first_query)
{
    (void)kind, (void)descriptor;
    object *pass = create(0);
    pass->encoder = hold(writable(encoder));
    pass->encoder->is_locked = true;
    if (query_set) {
        assert_true(fake.capabilities & KT_WGPU_AT_PASS_BOUNDARIES);
        append(pass, (command){.type = STAMP, .to = query_set, .first = first_query});
        pass->last_stamp = (command){.type = STAMP, .to = query_set, .first = first_query + 1};
    }
    return pass;
}

static void end_pass(kt_wgpu_object target)
{
    object *pass = writable(target.handle);
    assert_int_equal(pass->group_depth, 0);
    append(pass, pass->last_stamp);
    pass->is_finished = true;
    pass->encoder->is_locked = false;
}

static void resolve(void *encoder, void *query_set, uint32_t first, uint32_t count, void *buffer, uint64_t offset)
{
    assert_int_equal(offset % 256, 0);
    assert_false(((object *)buffer)->is_mappable);
    writable(encoder)->has_resolve = true;
    append(encoder, (command){RESOLVE, query_set, buffer, first, count, offset / sizeof(uint64_t)});
}

/* As on some real drivers, a copy does not see a resolve in its own encoder. */
static void copy(void *encoder, void *from, void *to, uint64_t size)
{
    if (!writable(encoder)->has_resolve)
        append(encoder, (command){.type = COPY, .from = from, .to = to, .count = size / sizeof(uint64_t)});
}

static void *finish(void *target, const void *descriptor)
{
    (void)descriptor;
    object *encoder = writable(target);
    assert_int_equal(encoder->group_depth, 0);
    encoder->is_finished = true;
    object *command_buffer = create(0);
    command_buffer->encoder = hold(encoder);
    return command_buffer;
}

/* Running */

static void run(const command *step)
{
    if (step->type == WORK) {
        fake.now_ns += (int64_t)step->count;
    } else if (step->type == STAMP) {
        uint64_t ticks = (uint64_t)llround((double)fake.now_ns / fake.period_ns);
        assert_true(step->first < step->to->word_count);
        step->to->words[step->first] = fake.tamper ? fake.tamper(ticks, fake.timestamp_count) : ticks;
        fake.timestamp_count++;
    } else {
        assert_false(step->to->is_mapped || step->to->ticket);
        assert_true(step->first + step->count <= step->from->word_count);
        assert_true(step->offset + step->count <= step->to->word_count);
        for (uint64_t i = 0; i < step->count; i++) {
            step->to->words[step->offset + i] = step->from->words[step->first + i];
            assert_true(step->from->words[step->first + i] != UNWRITTEN);
            if (step->type == RESOLVE)
                step->from->words[step->first + i] = UNWRITTEN;
        }
    }
}

static void submit(void *queue, size_t count, void *const *command_buffers)
{
    (void)queue;
    fake.submit_count++;
    fake.now_ns += KT_MICROSECOND;
    for (size_t i = 0; i < count && !fake.refuses_submits; i++) {
        KT_EACH(step, &((object *)command_buffers[i])->encoder->commands)
            run(step);
    }
}

static void map(void *target, size_t size, void *ticket)
{
    object *buffer = hold(target);
    assert_true(buffer->is_mappable && !buffer->is_mapped && !buffer->ticket);
    assert_true(size <= buffer->word_count * sizeof(uint64_t));
    buffer->ticket = ticket;
    buffer->next_mapping = mappings;
    mappings = buffer;
}

static const void *get_mapped(void *buffer, size_t size)
{
    (void)size;
    assert_true(((object *)buffer)->is_mapped);
    return ((object *)buffer)->words;
}

static void unmap(void *buffer)
{
    assert_true(((object *)buffer)->is_mapped);
    ((object *)buffer)->is_mapped = false;
}

void fake_finish_maps(void)
{
    for (object *buffer; (buffer = mappings);) {
        mappings = buffer->next_mapping;
        bool was_released = buffer->references == 1;
        buffer->is_mapped = !was_released && !fake.failing_maps;
        fake.failing_maps -= fake.failing_maps > 0;
        kt_wgpu_mapped_(buffer->ticket, buffer->is_mapped);
        buffer->ticket = NULL;
        drop(buffer);
    }
}

static bool poll_device(void *instance, void *device, bool may_wait)
{
    (void)instance, (void)device;
    assert_false(may_wait);
    if (!fake.is_stalled)
        fake_finish_maps();
    void (*callback)(void) = fake.on_poll;
    fake.on_poll = NULL;
    if (callback)
        callback();
    return true;
}

const kt_wgpu_driver fake_driver = {
    .size = sizeof fake_driver,
    .retain = retain,
    .release = release,
    .get_queue = create_plain,
    .create_query_set = create_query_set,
    .create_buffer = create_buffer,
    .create_encoder = create_plain,
    .write_timestamp = write_timestamp,
    .push_group = push_group,
    .pop_group = pop_group,
    .begin_pass = begin_pass,
    .end_pass = end_pass,
    .resolve = resolve,
    .copy = copy,
    .finish = finish,
    .submit = submit,
    .map = map,
    .get_mapped = get_mapped,
    .unmap = unmap,
    .poll = poll_device,
};
