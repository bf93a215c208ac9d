/* The names that profilers give to calls in Python:
 *
 *     model.py(41): forward                 $model.py:41 forward      the line is that of the `def`
 *     <built-in method item of Tensor>      $builtins len
 *     nn.Module: Linear_3                   PyTorch's are on the left, and XLA's on the right */
#include "base/os/format.h"
#include "import/names.h"

#include <stdlib.h>

#define DIGITS "0123456789"

/* XLA keeps only a file's base name. These are those of JAX's own, and of the packages that it calls through. */
static const char files_of_jax[] =
    " __init__ _base _methods abstract_arrays ad ad_checkpoint ad_util api api_util array array_constructors"
    " array_creation array_methods basearray batching cache_key compilation_cache compiler config control_flow core"
    " custom_derivatives device_put dispatch dtypes effects fromnumeric indexing jax_jit jaxpr lax lax_numpy"
    " linear_util literals lru_cache mesh mlir monitoring multiarray named_sharding numeric numerictypes op_shardings"
    " partial_eval pjit prng profiler"
    " pxla reductions shard_map sharding sharding_impls slicing source_info_util stages traceback_util tree"
    " tree_util ufunc_api ufuncs util xla xla_bridge xla_client ";

uint32_t kt_python_call_name(kt_tables *tables, uint32_t written)
{
    const char *name = kt_string(tables, written);
    const char *address = name[0] == '<' ? strstr(name, " object at 0x") : NULL;
    const char *path = name + (name[0] == '$');
    if (!address && *path != '/')
        return written;
    char room[KT_PATH_SIZE];
    char text[KT_PATH_SIZE];
    kt_format(text, sizeof text, "%.*s%s", (int)((address ? address : path) - name), name,
              address ? " object>" : kt_without_user(path, "", room));
    return kt_add_string(tables, text);
}

/* These take a name apart in place. */

static uint32_t take_line(char *digits)
{
    unsigned long line = strtoul(digits, NULL, 10);
    digits[-1] = 0;
    return line <= INT32_MAX ? (uint32_t)line : 0;
}

/* The last `before` that a number and `after` follow. Gives the number's place, or null. */
static char *find_line(char *name, char before, const char *after)
{
    char *found = NULL;
    for (char *next = strchr(name, before); next; next = strchr(next + 1, before))
        if (strspn(next + 1, DIGITS) && kt_starts_with(next + 1 + strspn(next + 1, DIGITS), after))
            found = next + 1;
    return found;
}

static kt_stack_frame read_built_in(char *name)
{
    char *function = name + strlen("<built-in ");
    function += strcspn(function, " ");
    function += *function == ' ';
    function[strcspn(function, " >")] = 0;
    return (kt_stack_frame){function, .file = KT_BUILT_IN_FILE};
}

/* PyTorch writes this for Module.__call__, and numbers the instances of each class. */
static kt_stack_frame read_module(char *class_name)
{
    char *number = strrchr(class_name, '_');
    if (number && number[1] && !number[1 + strspn(number + 1, DIGITS)])
        *number = 0;
    return (kt_stack_frame){"__call__", "torch/nn/modules/module.py", .module_class = class_name};
}

static kt_stack_frame read_pytorch(char *name)
{
    static const char module[] = "nn.Module: ";
    if (kt_starts_with(name, "<built-in "))
        return read_built_in(name);
    if (kt_starts_with(name, module))
        return read_module(name + strlen(module));
    char *line = find_line(name, '(', "): ");
    if (!line)
        return (kt_stack_frame){.function = name};
    return (kt_stack_frame){line + strspn(line, DIGITS) + strlen("): "), name, .line = take_line(line)};
}

static kt_stack_frame read_xla(char *name, char file[64])
{
    char *line = find_line(name, ':', " ");
    if (!line)
        return (kt_stack_frame){strrchr(name, ' ') ? strrchr(name, ' ') + 1 : name, .file = KT_BUILT_IN_FILE};
    kt_stack_frame frame = {line + strspn(line, DIGITS) + 1, name, .line = take_line(line)};
    size_t stem = strcspn(name, "./");
    if (stem > 32 || strcmp(name + stem, ".py") != 0)
        return frame;
    kt_format(file, 64, " %.*s ", (int)stem, name);
    if (strstr(files_of_jax, file)) {
        kt_format(file, 64, "jax/.../%s", name);
        frame.file = file;
    }
    return frame;
}

uint32_t kt_python_call_frame(kt_tables *tables, uint32_t name)
{
    char text[KT_PATH_SIZE];
    char file[64];
    kt_format(text, sizeof text, "%s", kt_string(tables, name));
    kt_stack_frame frame = text[0] == '$' ? read_xla(text + 1, file) : read_pytorch(text);
    return kt_add_stack_frame(tables, &frame);
}
