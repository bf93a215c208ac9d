/* Preloaded, it makes the C library say that it is Red Hat 8's. */
__attribute__((visibility("default"))) const char *gnu_get_libc_version(void);

const char *gnu_get_libc_version(void)
{
    return "2.28";
}
