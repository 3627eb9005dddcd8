"""The short pass on Debian's kernels. The verifier of 5.10 bounds what the BPF programs may use."""

import pytest
from support.guest import Toolchain, booted
from support.guest_checks import EveryType, basic_programs


@pytest.fixture(scope="module", params=["5.10", "6.1"])
def guest(request):
    toolchain = Toolchain("amd64")
    with booted(request.param, toolchain, basic_programs(toolchain)) as running:
        yield running


class TestEveryType(EveryType):
    pass
