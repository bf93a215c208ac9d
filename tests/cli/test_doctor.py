import re

from cli_support import compile_c


def sections(text):
    return {block.split("\n")[0]: re.sub(r"\s+", " ", block) for block in text.split("\n\n")}


def test_each_recorder_is_proved_on_a_real_driver(kerntime, tmp_path, build, need):
    for api in ["vulkan", "opencl", "opengl"]:
        need(build / "lib" / "kerntime" / f"libkerntime_{api}.so")
    text = kerntime("doctor", env={"TMPDIR": str(tmp_path)}).stdout
    for api in ["Vulkan", "OpenCL", "OpenGL"]:
        assert "ok recorder: it timed a trial's work" in sections(text)[api]
        assert api in text.splitlines()[-1]
    assert not list(tmp_path.glob("kerntime*"))


def test_a_crashing_driver_and_a_missing_one_are_reported_with_the_rest(kerntime, tmp_path, build, need):
    for api in ["vulkan", "opencl"]:
        need(build / "lib" / "kerntime" / f"libkerntime_{api}.so")
    crash = "#include <signal.h>\n__attribute__((constructor)) static void crash(void) { raise(SIGKILL); }"
    compile_c(tmp_path, "libvulkan.so.1", crash, "-shared", "-fPIC")
    variables = {"LD_LIBRARY_PATH": str(tmp_path), "OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    found = sections(kerntime("doctor", env=variables).stdout)
    assert "problem the driver is broken: it crashed" in found["Vulkan"]
    assert "absent" in found["OpenCL"]
    assert "pocl-opencl-icd" in found["OpenCL"]
    assert {"CUDA", "OpenGL", "WebGPU"} <= set(found)
