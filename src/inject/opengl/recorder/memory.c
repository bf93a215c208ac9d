/* The bytes that buffers, textures and renderbuffers hold, by the sizes that the program asked for.
 *
 * A texture is given its levels and its label by several calls, so a change goes into the trace only at the next swap
 * or wait, with the time of the call. Between windows it waits for the next, which therefore knows all that is held. */
#include "inject/opengl/recorder/recorder.h"

#include "base/os/format.h"

/* Asking whether an allocation was granted stalls a threaded driver, so a smaller one is taken to have been. */
#define CHECKED_BYTES (1 << 20)
#define ALWAYS_ALLOWED_SIZE 2048

typedef struct binding {
    GLenum target, name;
    const char *role; /* of a buffer */
} binding;

/* Proxies hold nothing, and a cube map's first face stands for all six. */
static const binding bindings[] = {
    {GL_ARRAY_BUFFER, GL_ARRAY_BUFFER_BINDING, "vertex buffer"},
    {GL_ELEMENT_ARRAY_BUFFER, GL_ELEMENT_ARRAY_BUFFER_BINDING, "index buffer"},
    {GL_UNIFORM_BUFFER, GL_UNIFORM_BUFFER_BINDING, "uniform buffer"},
    {GL_SHADER_STORAGE_BUFFER, GL_SHADER_STORAGE_BUFFER_BINDING, "storage buffer"},
    {GL_PIXEL_PACK_BUFFER, GL_PIXEL_PACK_BUFFER_BINDING, "pixel buffer"},
    {GL_PIXEL_UNPACK_BUFFER, GL_PIXEL_UNPACK_BUFFER_BINDING, "pixel buffer"},
    {GL_COPY_READ_BUFFER, GL_COPY_READ_BUFFER_BINDING, NULL},
    {GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER_BINDING, NULL},
    {GL_DRAW_INDIRECT_BUFFER, GL_DRAW_INDIRECT_BUFFER_BINDING, NULL},
    {GL_DISPATCH_INDIRECT_BUFFER, GL_DISPATCH_INDIRECT_BUFFER_BINDING, NULL},
    {GL_ATOMIC_COUNTER_BUFFER, GL_ATOMIC_COUNTER_BUFFER_BINDING, NULL},
    {GL_TRANSFORM_FEEDBACK_BUFFER, GL_TRANSFORM_FEEDBACK_BUFFER_BINDING, NULL},
    {GL_TEXTURE_BUFFER, GL_TEXTURE_BUFFER_BINDING, NULL},
    {GL_QUERY_BUFFER, GL_QUERY_BUFFER_BINDING, NULL},
    {GL_RENDERBUFFER, GL_RENDERBUFFER_BINDING, NULL},
    {GL_TEXTURE_2D, GL_TEXTURE_BINDING_2D, NULL},
    {GL_TEXTURE_3D, GL_TEXTURE_BINDING_3D, NULL},
    {GL_TEXTURE_1D_ARRAY, GL_TEXTURE_BINDING_1D_ARRAY, NULL},
    {GL_TEXTURE_2D_ARRAY, GL_TEXTURE_BINDING_2D_ARRAY, NULL},
    {GL_TEXTURE_2D_MULTISAMPLE, GL_TEXTURE_BINDING_2D_MULTISAMPLE, NULL},
    {GL_TEXTURE_RECTANGLE, GL_TEXTURE_BINDING_RECTANGLE, NULL},
    {GL_TEXTURE_CUBE_MAP, GL_TEXTURE_BINDING_CUBE_MAP, NULL},
    {GL_TEXTURE_CUBE_MAP_POSITIVE_X, GL_TEXTURE_BINDING_CUBE_MAP, NULL},
    {GL_TEXTURE_CUBE_MAP_ARRAY, GL_TEXTURE_BINDING_CUBE_MAP_ARRAY, NULL},
    {0},
};

static const binding *binding_of(GLenum target)
{
    const binding *found = bindings;
    while (found->target && found->target != target)
        found++;
    return found;
}

/* Marks. These need the lock. */

static const char *describe(const gl_object *object, char text[LABEL_SIZE])
{
    const gl_image *image = &object->image;
    if (object->label)
        return object->label;
    if (object->type == GL_BUFFER)
        return binding_of(object->target)->role ? binding_of(object->target)->role : "buffer";
    char depth[16] = "";
    if (image->depth > 1)
        kt_format(depth, sizeof depth, "x%u", image->depth);
    kt_format(text, LABEL_SIZE, "%s %ux%u%s %s", object->type == GL_TEXTURE ? "texture" : "renderbuffer", image->width,
              image->height, depth, image->format.name ? image->format.name : "");
    return text;
}

static void add_mark(const gl_shared *shared, const gl_object *object, int64_t time_ns, int64_t bytes)
{
    char name[LABEL_SIZE];
    if (bytes)
        kt_stream_add(shared->stream, &(kt_record){.kind = KT_EVENT_MEMORY,
                                                   .track = shared->track,
                                                   .link = object->link,
                                                   .start_ns = time_ns,
                                                   .value = bytes,
                                                   .name = describe(object, name),
                                                   .fields = KT_FIELDS(KT_TEXT_FIELD(MEMORY, "device"))});
}

static void write_change(const gl_shared *shared, gl_object *object)
{
    if (object->bytes == object->written_bytes)
        return;
    add_mark(shared, object, object->changed_ns - 1, -object->written_bytes);
    object->link = kt_stream_new_link(shared->stream);
    add_mark(shared, object, object->changed_ns, object->written_bytes = object->bytes);
}

void memory_write(gl_shared *shared)
{
    kt_lock(&shared->lock);
    kt_map *unwritten = &shared->unwritten;
    if (unwritten->count && kt_stream_is_recording(shared->stream)) {
        for (size_t i = 0; i < unwritten->capacity; i++)
            if (unwritten->entries[i].value)
                write_change(shared, object_at(unwritten->entries[i].value));
        kt_map_free(unwritten);
    }
    kt_unlock(&shared->lock);
}

void memory_release(gl_shared *shared, gl_object *object)
{
    if (kt_map_take(&shared->unwritten, (uintptr_t)object) && kt_stream_is_recording(shared->stream))
        write_change(shared, object);
    add_mark(shared, object, kt_now_ns(), -object->written_bytes);
}

static void resize(gl_shared *shared, gl_object *object, int64_t bytes)
{
    if (bytes == object->bytes || bytes < 0)
        return;
    object->bytes = bytes;
    object->changed_ns = kt_now_ns();
    kt_map_put(&shared->unwritten, (uintptr_t)object, (uintptr_t)object);
}

/* Calls */

static uint32_t size_at(const gl_call *call, size_t index)
{
    return (uint32_t)KT_MAX((GLsizei)call->arguments[index], 0);
}

static uint32_t first_levels(uint32_t count)
{
    return count < 32 ? (UINT32_C(1) << count) - 1 : 0;
}

static bool is_compressed(const gl_call *call)
{
    return strstr(call->name, "Compressed");
}

/* Only GL ES takes the size of a texel from the pixels that it is given. */
static void shape_image(const gl_context *context, gl_image *image, const gl_call *call, GLenum target)
{
    bool is_one_level = call->role == ROLE_IMAGE_2D || call->role == ROLE_IMAGE_3D;
    bool is_sampled = call->role == ROLE_SAMPLED_TEXTURE || call->role == ROLE_SAMPLED_RENDERBUFFER;
    bool is_cube = target == GL_TEXTURE_CUBE_MAP || target == GL_TEXTURE_CUBE_MAP_POSITIVE_X;
    if (call->role == ROLE_MIPMAPS) {
        uint32_t longest = KT_MAX(image->width, KT_MAX(image->height, image->has_layers ? 1 : image->depth));
        image->levels |= first_levels(32 - (uint32_t)__builtin_clz(longest | 1));
        return;
    }
    if (is_one_level && size_at(call, 1)) {
        image->levels |= size_at(call, 1) < 32 ? UINT32_C(1) << size_at(call, 1) : 0;
        return;
    }
    size_t format = call->role == ROLE_RENDERBUFFER ? 1 : 2;
    bool has_type = is_one_level && context->gpu->driver.is_embedded && !is_compressed(call);
    *image = (gl_image){
        .format = format_of((GLenum)call->arguments[format], has_type ? size_at(call, call->argument_count - 2) : 0),
        .width = size_at(call, format + 1),
        .height = size_at(call, format + 2),
        .depth = call->role == ROLE_IMAGE_3D || call->role == ROLE_STORAGE_3D ? size_at(call, format + 3) : 1,
        .copies = is_sampled ? KT_MAX(size_at(call, 1), 1)
                  : is_cube  ? 6
                             : 1,
        .levels = call->role == ROLE_STORAGE_2D || call->role == ROLE_STORAGE_3D ? first_levels(size_at(call, 1))
                                                                                 : image->levels | 1,
        .has_layers = target != GL_TEXTURE_3D,
    };
}

static GLenum type_of(gl_role role)
{
    if (role == ROLE_BUFFER_DATA || role == ROLE_DELETE_BUFFERS)
        return GL_BUFFER;
    bool is_renderbuffer =
        role == ROLE_RENDERBUFFER || role == ROLE_SAMPLED_RENDERBUFFER || role == ROLE_DELETE_RENDERBUFFERS;
    return is_renderbuffer ? GL_RENDERBUFFER : GL_TEXTURE;
}

/* Needs the lock. */
static void note_unchecked(gl_context *context, const gl_object *object, int64_t asked_bytes, bool is_granted)
{
    if (asked_bytes > context->unchecked.asked_bytes)
        context->unchecked = (gl_unchecked){asked_bytes, object->type, is_granted ? object->name : 0, object->bytes,
                                            object->type == GL_BUFFER ? (gl_image){.width = 0} : object->image};
}

/* Needs the lock, as does the next. */
static void allocate_buffer(gl_context *context, const gl_call *call, gl_object *object)
{
    int64_t asked_bytes = (int64_t)call->arguments[1];
    int64_t bytes = asked_bytes;
    if (asked_bytes >= CHECKED_BYTES && asked_bytes != object->bytes) {
        bytes = granted_bytes(context, call);
        note_unchecked(context, object, asked_bytes, bytes == asked_bytes);
    }
    resize(context->shared, object, bytes);
}

static void allocate_image(gl_context *context, const gl_call *call, gl_object *object, GLenum target)
{
    gl_image asked = object->image;
    shape_image(context, &asked, call, target);
    const gl_image *image = &asked;
    int64_t asked_bytes = image_bytes(&asked);
    bool is_large = asked_bytes >= CHECKED_BYTES || KT_MAX(asked.width, asked.height) > ALWAYS_ALLOWED_SIZE;
    if (is_large && asked_bytes != object->bytes) {
        image = granted_image(context, call, object, &asked);
        note_unchecked(context, object, asked_bytes, image == &asked);
    }
    object->image = *image;
    resize(context->shared, object, image_bytes(image));
}

/* Asking about something that does not exist is an error, but the very one that the program's call gave. */
static void allocate(gl_context *context, const gl_call *call)
{
    GLenum type = type_of(call->role);
    GLuint name = (GLuint)call->arguments[0];
    GLint target = 0;
    if (!has_direct_access(call)) {
        target = (GLint)binding_of(name)->target;
        name = target ? (GLuint)ask_integer(context, binding_of(name)->name) : 0;
    } else if (call->role == ROLE_STORAGE_2D || call->role == ROLE_STORAGE_3D) {
        CALL(context, PFNGLGETTEXTUREPARAMETERIVPROC, "glGetTextureParameteriv")(name, GL_TEXTURE_TARGET, &target);
    }
    kt_lock(&context->shared->lock);
    gl_object *object = name ? get_object(context->shared, type, name) : NULL;
    if (object && type == GL_BUFFER) {
        object->target = (GLenum)target;
        allocate_buffer(context, call, object);
    } else if (object) {
        allocate_image(context, call, object, (GLenum)target);
    }
    kt_unlock(&context->shared->lock);
}

void memory_follow(gl_context *context, const gl_call *call)
{
    if (context->is_in_primitive)
        return;
    if (call->role < ROLE_DELETE_BUFFERS) {
        allocate(context, call);
        return;
    }
    const GLuint *names = pointer_argument(call, 1);
    kt_lock(&context->shared->lock);
    for (uint32_t i = 0; names && i < size_at(call, 0); i++)
        delete_object(context->shared, type_of(call->role), names[i]);
    kt_unlock(&context->shared->lock);
}

/* A driver may give a texture its size and then find no memory for it, which only the error tells. */
void memory_follow_error(gl_context *context, GLenum error)
{
    if (!context || !context->unchecked.asked_bytes)
        return;
    const gl_unchecked *unchecked = &context->unchecked;
    kt_lock(&context->shared->lock);
    gl_object *object =
        error == GL_OUT_OF_MEMORY ? find_object(context->shared, unchecked->type, unchecked->name) : NULL;
    if (object && object->type != GL_BUFFER)
        object->image = unchecked->former_image;
    if (object)
        resize(context->shared, object, unchecked->former_bytes);
    kt_unlock(&context->shared->lock);
    context->unchecked.asked_bytes = 0;
}

/* Whatever comes before them, the last arguments are a size and data, or a format, a type and data. */
uint64_t upload_bytes(const gl_call *call)
{
    size_t last = call->argument_count - 1;
    bool is_whole = call->role == ROLE_IMAGE_2D || call->role == ROLE_IMAGE_3D;
    if (call->role == ROLE_BUFFER_DATA)
        return call->arguments[2] ? call->arguments[1] : 0;
    if ((!is_whole && call->role != ROLE_UPLOAD) || !call->arguments[last])
        return 0;
    if (call->argument_count == 4 || is_compressed(call))
        return call->arguments[last - 1];
    bool has_depth = strstr(call->name, "3D");
    size_t width = is_whole ? 3 : has_depth ? 5 : 4;
    return (uint64_t)image_bytes(&(gl_image){format_of(size_at(call, last - 2), size_at(call, last - 1)),
                                             size_at(call, width), size_at(call, width + 1),
                                             has_depth ? size_at(call, width + 2) : 1, .copies = 1, .levels = 1});
}
