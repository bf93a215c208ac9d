/* The shaders that `record --shaders` keeps. There are two forms of KT_EVENT_SHADER, joined by KT_KEY_SHADER, which is
 * the code's kt_hash_bytes in hexadecimal:
 *
 * - a *piece* has KT_KEY_CODE: bytes in hexadecimal, which belong at the offset that is its value;
 * - a *use* has the name of a pipeline or program, as operations give it, and KT_KEY_STAGE: a file's ending, such as
 *   "frag" for GLSL or "frag.spv" for SPIR-V. */
#ifndef KT_TRACE_SHADERS_H
#define KT_TRACE_SHADERS_H

#include "base/os/thread.h"
#include "trace/stream.h"

/* What a recorder has written, so that it writes nothing twice. All zeros is an empty one. Any thread may use it. */
typedef struct kt_kept_shaders {
    kt_mutex lock;
    kt_map written;
} kt_kept_shaders;

/* Both write whether or not a window is open, since what they describe may run in a later one. */
void kt_keep_shader(kt_kept_shaders *kept, kt_stream *stream, const void *code, size_t size);
void kt_keep_shader_use(kt_kept_shaders *kept, kt_stream *stream, const char *name, const char *stage, uint64_t hash);

#endif
