"""The Vulkan drivers that tests choose between, as environments."""

import os
from pathlib import Path

import pytest

SYSTEM = Path("/usr/share/vulkan")
VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
}


def only(manifest):
    return {"VK_ICD_FILENAMES": str(manifest), "VK_DRIVER_FILES": str(manifest)}


def driver(name, build, need):
    """`fake`, `lavapipe` with or without `validated` before it, or `gpu`."""
    if name == "fake":
        return only(need(build / "tests" / "vulkan_fake.json"))
    if name == "gpu":
        return {}
    manifests = [SYSTEM / "icd.d" / file for file in (f"lvp_icd.{os.uname().machine}.json", "lvp_icd.json")]
    environment = only(need(manifests[0] if manifests[0].exists() else manifests[1]))
    if name == "validated lavapipe":
        need(SYSTEM / "explicit_layer.d" / "VkLayer_khronos_validation.json")
        environment |= VALIDATION
    return environment


GPU = pytest.param("gpu", marks=pytest.mark.gpu)


def require_hardware(name, listing):
    if name == "gpu" and listing.devices[0]["software"]:
        pytest.skip("Vulkan has only a software device here")
