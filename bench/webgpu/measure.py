"""What a WebGPU scope costs the host over its driver calls, in host scopes."""

import subprocess

from harness import BUILD, publish
from overhead import NO_DEVICE, scope_cost

NAME = "webgpu_scope_vs_host_scope"
SCOPES = BUILD / "bench" / "webgpu_scopes"


def main() -> None:
    if not SCOPES.exists():
        publish(NAME, None, 1.5, "wgpu-native is not installed")
    elif subprocess.run([SCOPES, "probe"], capture_output=True, check=False).returncode == NO_DEVICE:
        publish(NAME, None, 1.5, "no WebGPU device with timestamps in encoders")
    else:
        scope_cost(NAME, "bare calls", SCOPES)


if __name__ == "__main__":
    main()
