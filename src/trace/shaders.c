#include "trace/shaders.h"

#include "base/os/format.h"

#include <inttypes.h>

#define PIECE_BYTES ((size_t)16 << 10)

typedef struct hash_text {
    char text[17];
} hash_text;

static hash_text spell(uint64_t hash)
{
    hash_text spelled;
    kt_format(spelled.text, sizeof spelled.text, "%016" PRIx64, hash);
    return spelled;
}

static bool is_new(kt_kept_shaders *kept, uint64_t key)
{
    kt_lock(&kept->lock);
    bool is_known = kt_map_get(&kept->written, key);
    kt_map_put(&kept->written, key, 1);
    kt_unlock(&kept->lock);
    return !is_known;
}

void kt_keep_shader(kt_kept_shaders *kept, kt_stream *stream, const void *code, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    const unsigned char *bytes = code;
    uint64_t hash = kt_hash_bytes(code, size);
    if (!is_new(kept, hash))
        return;
    hash_text shader = spell(hash);
    kt_buffer piece = {0};
    for (size_t offset = 0; offset < size; offset += PIECE_BYTES) {
        kt_buffer_clear(&piece);
        for (size_t i = offset; i < KT_MIN(size, offset + PIECE_BYTES); i++)
            kt_put_bytes(&piece, (char[]){digits[bytes[i] >> 4], digits[bytes[i] & 15]}, 2);
        kt_stream_add(stream, &(kt_record){.kind = KT_EVENT_SHADER,
                                           .start_ns = kt_now_ns(),
                                           .value = (int64_t)offset,
                                           .name = "code",
                                           .fields = KT_FIELDS(KT_TEXT_FIELD(SHADER, shader.text),
                                                               KT_TEXT_FIELD(CODE, kt_buffer_text(&piece)))});
        kt_stream_relieve(stream);
    }
    kt_buffer_free(&piece);
}

void kt_keep_shader_use(kt_kept_shaders *kept, kt_stream *stream, const char *name, const char *stage, uint64_t hash)
{
    if (!is_new(kept, kt_hash_mix(kt_hash_mix(hash, kt_hash_text(name)), kt_hash_text(stage))))
        return;
    hash_text shader = spell(hash);
    kt_stream_add(stream,
                  &(kt_record){.kind = KT_EVENT_SHADER,
                               .start_ns = kt_now_ns(),
                               .name = name,
                               .fields = KT_FIELDS(KT_TEXT_FIELD(SHADER, shader.text), KT_TEXT_FIELD(STAGE, stage))});
}
