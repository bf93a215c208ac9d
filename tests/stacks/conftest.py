"""Records a program on the fake CUDA driver."""

import pytest
from listing import Listing


@pytest.fixture
def record(kerntime, build, need, tmp_path):
    fakes = need(build / "tests" / "fake_cuda" / "13").parent

    def run(*command, options=(), **variables):
        env = {"LD_LIBRARY_PATH": fakes / "driver", "KERNTIME_CUPTI": fakes / "13" / "libcupti.so.13", **variables}
        result = kerntime("record", *options, "--", *command, env={"HOME": "/nowhere", **env})
        return Listing(build, tmp_path / "kerntime.ktrace", result)

    return run
