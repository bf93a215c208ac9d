"""What a WebGPU scope costs the host over its driver calls, in host scopes."""

import subprocess

from harness import BUILD, publish
from overhead import NO_DEVICE, scope_cost

NAME = "webgpu_scope_on_driver_vs_host"
SCOPES = BUILD / "bench" / "webgpu_scopes"


def main() -> None:
    scope_cost("webgpu_scope_vs_host_scope", "its calls on the fake driver", BUILD / "bench" / "webgpu_scopes_fake")
    if not SCOPES.exists():
        publish(NAME, None, 1.5, "wgpu-native is not installed")
    elif subprocess.run([SCOPES], capture_output=True, check=False).returncode == NO_DEVICE:
        publish(NAME, None, 1.5, "needs a GPU with timestamps in encoders")
    else:
        scope_cost(NAME, "bare calls", SCOPES)


if __name__ == "__main__":
    main()
