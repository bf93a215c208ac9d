"""A program that marks no frames, and submits several times for each: its steps, and a regression in them."""

import json

from vulkan.vulkan_drivers import driver

CHAIN = "gblur_vulkan=sigma=3,scale_vulkan=80:60,chromaber_vulkan=dist_x=3"
LONGER_CHAIN = CHAIN + ",gblur_vulkan=sigma=3" + 4 * ",hflip_vulkan,vflip_vulkan"


def test_each_of_ffmpegs_frames_is_a_step_and_a_longer_chain_is_a_regression(kerntime, build, need):
    for trace, chain in {"base.ktrace": CHAIN, "new.ktrace": LONGER_CHAIN}.items():
        command = [need("ffmpeg"), "-nostdin", "-v", "error", "-init_hw_device", "vulkan", "-f", "lavfi"]
        command += ["-i", "testsrc2=s=160x120:r=30:d=1", "-vf", f"format=rgba,hwupload,{chain},hwdownload,format=rgba"]
        kerntime("record", "-o", trace, "--", *command, "-f", "null", "-", env=driver("lavapipe", build, need))
        assert kerntime.report(trace)["frames"]["count"] == 30
        assert kerntime.report(trace, "--step", "copy buffer to image")["frames"]["count"] == 30
    result = kerntime("compare", "base.ktrace", "new.ktrace", "--gate", "launches", "--format", "json", status=1)
    assert json.loads(result.stdout)["gate"]["change"] > 1
