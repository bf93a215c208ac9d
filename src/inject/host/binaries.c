#include "inject/host/binaries.h"

#include "base/os/mappings.h"
#include "base/os/process.h"
#include "base/os/thread.h"
#include "trace/stacks.h"

#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>

static const char *const runtime_prefixes[] = {
    "libkerntime", "libnvidia-", "libcuda.", "libcudart",   "libcupti",    "libcublas",     "libcudnn",
    "libcufft",    "libcurand",  "libnccl",  "libcusolver", "libcusparse", "libOpenCL",     "libvulkan",
    "libVkLayer",  "libOpenGL.", "libGL.",   "libGLX",      "libGLES",     "libGLdispatch", "libEGL",
};

typedef struct binary {
    int64_t start, end;
    uintptr_t bias;
    uint32_t path; /* in self.paths: the loader's, until a frame needs the absolute one */
    bool has_path;
    kt_code_facts facts;
    char build_id[KT_BUILD_ID_SIZE];
} binary;

static struct binaries {
    kt_mutex lock;
    kt_stream *stream;
    uint64_t loads, unloads;
    KT_ARRAY(binary) list; /* by address */
    kt_interner paths;
    bool is_full;
    kt_map stacks; /* from the hash of a caller's stack and an address */
} self;

/* The loader's lock would stay taken for ever in a child that was forked while we held it. */
static void lock(void)
{
    kt_lock(&self.lock);
}

static void unlock(void)
{
    kt_unlock(&self.lock);
}

void kt_binaries_start(kt_stream *stream)
{
    if (!self.stream)
        pthread_atfork(lock, unlock, unlock);
    lock();
    self.stream = stream;
    self.is_full = false;
    kt_map_clear(&self.stacks);
    unlock();
}

/* The list */

static bool is_runtime(const char *path)
{
    const char *name = strrchr(path, '/');
    name = name ? name + 1 : path;
    for (size_t i = 0; i < KT_COUNT(runtime_prefixes); i++)
        if (strncmp(name, runtime_prefixes[i], strlen(runtime_prefixes[i])) == 0)
            return true;
    return false;
}

static size_t aligned(size_t size, const ElfW(Phdr) * segment)
{
    size_t mask = segment->p_align == 8 ? 7 : 3;
    return (size + mask) & ~mask;
}

static void find_build_id(binary *binary, const ElfW(Phdr) * segment)
{
    const unsigned char *notes = (const void *)(binary->bias + segment->p_vaddr); /* NOLINT(*-no-int-to-ptr) */
    ElfW(Nhdr) note;
    for (size_t at = 0; at + sizeof note <= segment->p_filesz;) {
        memcpy(&note, notes + at, sizeof note);
        size_t content = aligned(at + sizeof note + note.n_namesz, segment);
        if (content + note.n_descsz <= segment->p_filesz && note.n_type == NT_GNU_BUILD_ID &&
            note.n_namesz == sizeof ELF_NOTE_GNU && !memcmp(notes + at + sizeof note, ELF_NOTE_GNU, note.n_namesz))
            kt_format_build_id(notes + content, note.n_descsz, binary->build_id);
        at = aligned(content + note.n_descsz, segment);
    }
}

static bool is_loaded(const struct dl_phdr_info *object, const ElfW(Phdr) * part)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && part->p_vaddr >= segment->p_vaddr &&
            part->p_vaddr + part->p_filesz <= segment->p_vaddr + segment->p_filesz)
            return true;
    return false;
}

static binary describe(const struct dl_phdr_info *object)
{
    binary binary = {.start = INT64_MAX, .bias = object->dlpi_addr, .facts.is_runtime = is_runtime(object->dlpi_name)};
    binary.path = kt_intern(&self.paths, object->dlpi_name, strlen(object->dlpi_name));
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        int64_t start = (int64_t)(binary.bias + segment->p_vaddr);
        if (segment->p_type == PT_NOTE && is_loaded(object, segment))
            find_build_id(&binary, segment);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            binary.start = KT_MIN(binary.start, start);
            binary.end = KT_MAX(binary.end, start + (int64_t)segment->p_memsz);
        }
    }
    return binary;
}

typedef struct listing {
    bool has_changed, is_past_loader;
} listing;

static int add_binary(struct dl_phdr_info *object, size_t size, void *user)
{
    (void)size;
    listing *listing = user;
    if (!listing->has_changed) {
        if (object->dlpi_adds == self.loads && object->dlpi_subs == self.unloads)
            return 1;
        if (object->dlpi_subs != self.unloads)
            kt_map_clear(&self.stacks);
        listing->has_changed = true;
        self.loads = object->dlpi_adds;
        self.unloads = object->dlpi_subs;
        self.list.count = 0;
    }
    /* What precedes the loader came with the program. */
    listing->is_past_loader |= !getauxval(AT_BASE) || object->dlpi_addr == getauxval(AT_BASE);
    binary binary = describe(object);
    binary.facts.may_be_unloaded = listing->is_past_loader;
    return binary.path == KT_NONE || !kt_array_push(&self.list, binary);
}

static int by_address(const void *left, const void *right)
{
    const binary *one = left;
    const binary *other = right;
    return (one->start > other->start) - (one->start < other->start);
}

kt_binary_counts kt_binaries_update(void)
{
    listing listing = {0};
    lock();
    dl_iterate_phdr(add_binary, &listing);
    if (listing.has_changed && self.list.count)
        qsort(self.list.items, self.list.count, sizeof(binary), by_address);
    kt_binary_counts counts = {self.unloads, self.loads + self.unloads};
    unlock();
    return counts;
}

static binary *binary_at(uintptr_t address)
{
    size_t after = kt_array_seek(&self.list, start, (int64_t)(address + 1));
    return after && address < (uintptr_t)self.list.items[after - 1].end ? &self.list.items[after - 1] : NULL;
}

kt_code_facts kt_code_at(uintptr_t address)
{
    lock();
    const binary *binary = binary_at(address);
    kt_code_facts facts = binary ? binary->facts : (kt_code_facts){0};
    unlock();
    return facts;
}

/* Frames */

/* The loader has no path for the program, and a library's may be relative to a folder that has been left since. */
static void find_path(binary *binary)
{
    kt_buffer maps = {0};
    kt_mapping mapping;
    for (const char *cursor = kt_read_mappings(&maps); kt_next_mapping(&cursor, &mapping);) {
        if ((uintptr_t)binary->start < mapping.start || (uintptr_t)binary->start >= mapping.end)
            continue;
        uint32_t number = kt_intern(&self.paths, mapping.name, mapping.name_length);
        binary->path = number == KT_NONE ? binary->path : number;
    }
    kt_buffer_free(&maps);
}

static const char *path_of(binary *binary)
{
    if (!binary->has_path && kt_interner_get(&self.paths, binary->path).bytes[0] != '/')
        find_path(binary);
    binary->has_path = true;
    return kt_interner_get(&self.paths, binary->path).bytes;
}

static uint64_t key_of(uint32_t caller, uintptr_t address)
{
    return kt_hash_mix(kt_hash_mix(0, caller), address);
}

/* KT_NONE once the stream has no room. */
static uint32_t add_frame(uint32_t caller, uintptr_t address)
{
    uint64_t key = key_of(caller, address);
    uint32_t stack = (uint32_t)kt_map_get(&self.stacks, key);
    binary *binary = stack ? NULL : binary_at(address);
    if (!binary)
        return stack ? stack : caller;
    kt_stack_frame frame = {.binary = path_of(binary), .build_id = binary->build_id, .offset = address - binary->bias};
    stack = kt_stream_stack(self.stream, caller, &frame);
    if (stack != KT_NONE)
        kt_map_put(&self.stacks, key, stack);
    return stack;
}

uint32_t kt_native_stack(const uintptr_t *addresses, size_t count, bool may_add)
{
    uint32_t stack = 0;
    lock();
    while (count && stack != KT_NONE && (may_add || kt_map_get(&self.stacks, key_of(stack, addresses[count - 1]))))
        stack = add_frame(stack, addresses[--count]);
    bool has_filled = stack == KT_NONE && !self.is_full;
    self.is_full |= has_filled;
    unlock();
    if (has_filled)
        kt_stream_note(self.stream, false,
                       "The program had more native stacks than a trace can hold, so later ones are left out.");
    return stack == KT_NONE ? 0 : stack;
}
