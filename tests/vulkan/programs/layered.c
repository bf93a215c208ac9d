/* Opens a Vulkan device under an engine's name, as the driver of another API does. The tests compile it as a program,
 * and as a library with a driver's file name that gives a program its main. */
#include <stddef.h>
#include <vulkan/vulkan.h>

int main(void)
{
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "ANGLE"};
    VkInstanceCreateInfo wanted = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance;
    VkPhysicalDevice card;
    VkDevice device;
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue};
    if (vkCreateInstance(&wanted, NULL, &instance) < 0 ||
        vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &card) < 0 ||
        vkCreateDevice(card, &info, NULL, &device) < 0)
        return 1;
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
    return 0;
}
