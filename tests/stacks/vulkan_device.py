"""Opens the first Vulkan device and waits for it."""

import struct
from ctypes import CDLL, addressof, byref, c_float, c_uint32, c_void_p, create_string_buffer

vulkan = CDLL("libvulkan.so.1")
instance, card, device, priority = c_void_p(), c_void_p(), c_void_p(), c_float(1)
assert vulkan.vkCreateInstance(struct.pack("IPIPIPIP", 1, 0, 0, 0, 0, 0, 0, 0), None, byref(instance)) == 0
vulkan.vkEnumeratePhysicalDevices(instance, byref(c_uint32(1)), byref(card))
queue = create_string_buffer(struct.pack("IPIIIP", 2, 0, 0, 0, 1, addressof(priority)))
info = struct.pack("IPIIPIPIPP", 3, 0, 0, 1, addressof(queue), 0, 0, 0, 0, 0)
assert vulkan.vkCreateDevice(card, info, None, byref(device)) == 0
vulkan.vkDeviceWaitIdle(device)
vulkan.vkDestroyDevice(device, None)
vulkan.vkDestroyInstance(instance, None)
