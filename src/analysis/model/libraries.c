/* Which code is not the user's: a runtime's, an installed package's, the system's or a compiler's. */
#include "analysis/model/libraries.h"

#include "base/os/format.h"

static const char standard_modules[] =
    " _collections_abc _compression _py_abc _pyio _strptime _threading_local _weakrefset abc annotationlib argparse "
    "ast asyncio base64 bdb bisect bz2 cProfile calendar cmd code codecs codeop collections colorsys compression "
    "concurrent configparser contextlib contextvars copy copyreg csv ctypes dataclasses datetime dbm decimal "
    "difflib dis doctest email encodings enum filecmp fileinput fnmatch fractions functools genericpath getopt "
    "getpass gettext glob graphlib gzip hashlib heapq hmac html http importlib inspect io ipaddress json keyword "
    "linecache locale logging lzma mimetypes multiprocessing ntpath numbers opcode operator optparse os pathlib pdb "
    "pickle pkgutil platform posixpath pprint profile pstats pty pydoc queue random re reprlib runpy sched secrets "
    "selectors shelve shlex shutil signal site socket socketserver sqlite3 sre_compile sre_constants sre_parse ssl "
    "stat statistics string struct subprocess symtable sysconfig tarfile tempfile textwrap threading timeit token "
    "tokenize tomllib trace traceback tracemalloc tty types typing unittest urllib uuid warnings wave weakref xml "
    "zipfile zipimport zoneinfo ";

static const char common_packages[] =
    " PIL absl accelerate aiter albumentations apex bitsandbytes click cloudpickle cuda cupy cv2 datasets debugpy "
    "deepspeed diffusers einops equinox etils fairscale filelock flash_attn flashinfer flax fsspec functorch h5py "
    "huggingface_hub hydra IPython ipykernel jax jaxlib jinja2 keras kerntime lightning lightning_fabric "
    "lightning_utilities matplotlib monai networkx numba numpy omegaconf optax optree orbax packaging pandas peft "
    "psutil pyarrow pycuda pydantic pyopencl pytest _pytest pluggy pytorch_lightning ray requests safetensors scipy "
    "sentence_transformers sgl_kernel six sklearn sympy tensorboard tensorflow tensorrt timm tokenizers torch "
    "torch_geometric torchao torchaudio torchdata torchmetrics torchrec torchvision tornado tqdm traitlets "
    "transformer_engine transformers triton triton_kernels trl typing_extensions urllib3 wandb webdataset xformers "
    "yaml zmq ";

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static bool lists(const char *list, const char *name, size_t length)
{
    char word[64];
    kt_format(word, sizeof word, " %.*s ", (int)KT_MIN(length, sizeof word), name);
    return length < sizeof word - 3 && strstr(list, word);
}

/* A part that begins with "^" must begin the text. */
static bool has_any(const char *text, const char *const *parts)
{
    for (; *parts; parts++)
        if (**parts == '^' ? starts_with(text, *parts + 1) : strstr(text, *parts) != NULL)
            return true;
    return false;
}

#define HAS_ANY(text, ...) has_any(text, (const char *const[]){__VA_ARGS__, NULL})

static bool is_installed(const char *path)
{
    return HAS_ANY(path, "site-packages/", "dist-packages/", "/lib/python3", "/lib64/python3", "/torchinductor_",
                   "/.triton/", "/huggingface/modules/");
}

static bool is_system_header(const char *path)
{
    return HAS_ANY(path, "^/usr/include/", "^/usr/local/include/", "/include/c++/", "/include/kerntime/");
}

/* PyTorch's profiler cuts each folder of sys.path from a file's name, which leaves only the package to go by. */
static bool is_in_known_package(const char *path)
{
    size_t length = strcspn(path, "/.");
    const char *ending = strrchr(path, '.');
    if (!length || !ending || strcmp(ending, ".py") != 0)
        return false;
    return lists(standard_modules, path, length) ||
           (path[length] == '/' ? lists(common_packages, path, length)
                                : lists(" six torch_guard typing_extensions ", path, length));
}

static bool is_users_python(const kt_stack_frame *frame)
{
    if (frame->file[0] == '<')
        return HAS_ANY(frame->file, "^<stdin", "^<ipython-input", "^<python-input", "^<string>");
    return frame->file[0] && !is_installed(frame->file) && !is_in_known_package(frame->file);
}

static bool is_system_binary(const char *path)
{
    const char *slash = strrchr(path, '/');
    return is_installed(path) ||
           HAS_ANY(path, "^[", "^/lib", "^/usr/lib", "^/usr/local/cuda", "^/usr/local/nvidia", "^/opt/rocm",
                   "^/opt/nvidia", "^/opt/intel", "/.rustup/") ||
           HAS_ANY(slash ? slash + 1 : path, "^libkerntime", "^libcuda", "^libcublas", "^libcudnn", "^libcufft",
                   "^libcupti", "^libcurand", "^libcusolver", "^libcusparse", "^libnccl", "^libnv", "^libtorch",
                   "^libc10", "^libvulkan", "^libOpenCL", "^libGL", "^libEGL", "^libwgpu", "^libc.so", "^libstdc++",
                   "^libgcc_s", "^libgomp", "^libpython", "^python3");
}

/* Headers, crates and static libraries put others' code into the user's own binary. */
static bool is_users_native(const kt_stack_frame *frame)
{
    return !is_system_binary(frame->binary) && !is_installed(frame->file) && !is_system_header(frame->file) &&
           !HAS_ANY(frame->file, "^/usr/lib/", "^/usr/local/cuda", "^/opt/rocm", "/targets/x86_64-linux/",
                    "/targets/sbsa-linux/", ".cudafe1.", "^/rustc/", "/.rustup/", "/.cargo/registry/",
                    "/.cargo/git/") &&
           !(!frame->file[0] &&
             (HAS_ANY(frame->function, "^cuda", "^__cuda", "^libcudart_static", "^__device_stub_", "^std::") ||
              !strcmp(frame->function, "_start")));
}

bool kt_hides_callees(const kt_stack_frame *frame)
{
    static const char folder[] = "jax/.../";
    static const char entries[] = " api array_constructors array_creation array_methods compiler dispatch lax lax_numpy"
                                  " mlir partial_eval pjit prng pxla reductions traceback_util ufunc_api ufuncs ";
    const char *name = starts_with(frame->file, folder) ? frame->file + strlen(folder) : NULL;
    return name && lists(entries, name, strcspn(name, "."));
}

/* The site of one of the library's scopes has no binary either. */
bool kt_is_users_frame(const kt_stack_frame *frame)
{
    return frame->binary[0] ? is_users_native(frame) : is_users_python(frame) && !is_system_header(frame->file);
}
