"""What a CUDA scope costs the host over its driver calls, in host scopes."""

import subprocess

from harness import BUILD, publish
from overhead import NO_DEVICE, scope_cost

SCOPES = BUILD / "bench" / "cuda_scopes"


def main() -> None:
    scope_cost("cuda_scope_vs_host_scope", "its calls on the fake driver", BUILD / "bench" / "cuda_scopes_fake")
    if subprocess.run([SCOPES], capture_output=True, check=False).returncode == NO_DEVICE:
        publish("cuda_scope_on_driver_vs_host", None, 1.5, "needs a GPU")
    else:
        scope_cost("cuda_scope_on_driver_vs_host", "bare calls", SCOPES)


if __name__ == "__main__":
    main()
