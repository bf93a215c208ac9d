#include "inject/opengl/recorder/objects.h"

static uint64_t key_of(GLenum type, GLuint name)
{
    return (uint64_t)type << 32 | name;
}

static void destroy(gl_shared *shared, gl_object *object)
{
    if (!object)
        return;
    memory_release(shared, object);
    kt_free(NULL, object->label);
    kt_free(NULL, object);
}

gl_shared *share(gl_shared *other)
{
    gl_shared *shared = other ? other : KT_NEW(NULL, gl_shared);
    if (shared)
        atomic_fetch_add(&shared->context_count, 1);
    return shared;
}

void stop_sharing(gl_shared *shared)
{
    if (!shared || atomic_fetch_sub(&shared->context_count, 1) > 1)
        return;
    for (size_t i = 0; i < shared->objects.capacity; i++)
        destroy(shared, object_at(shared->objects.entries[i].value));
    kt_map_free(&shared->objects);
    kt_map_free(&shared->unwritten);
    kt_map_free(&shared->shaders.written);
    kt_free(NULL, shared);
}

gl_object *find_object(const gl_shared *shared, GLenum type, GLuint name)
{
    return object_at(kt_map_get(&shared->objects, key_of(type, name)));
}

gl_object *get_object(gl_shared *shared, GLenum type, GLuint name)
{
    gl_object *object = find_object(shared, type, name);
    if (object)
        return object;
    object = KT_NEW(NULL, gl_object);
    if (!object || !kt_map_put(&shared->objects, key_of(type, name), (uintptr_t)object)) {
        kt_free(NULL, object);
        return NULL;
    }
    object->type = type;
    object->name = name;
    return object;
}

void delete_object(gl_shared *shared, GLenum type, GLuint name)
{
    destroy(shared, object_at(kt_map_take(&shared->objects, key_of(type, name))));
}

void label_object(gl_shared *shared, GLenum type, GLuint name, const char *label)
{
    if (type != GL_PROGRAM && type != GL_BUFFER && type != GL_TEXTURE && type != GL_RENDERBUFFER)
        return;
    kt_lock(&shared->lock);
    gl_object *object = get_object(shared, type, name);
    if (object) {
        kt_free(NULL, object->label);
        object->label = *label ? kt_copy_text(NULL, label) : NULL;
    }
    kt_unlock(&shared->lock);
}
