/* The validation layer leaks, and a back end that is destroyed under running work leaves that work's Vulkan objects
 * alone on purpose. test_vulkan looks for our own leaks of such objects by counting them on the fake driver. */

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);

const char *__lsan_default_suppressions(void)
{
    return "leak:libvulkan_\nleak:libVkLayer_\n";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
