import pytest

from hedgerow._core import runtime


@pytest.fixture
def kernels():
    """A function that goes through this CPU's instruction sets, with each active in its turn."""

    def each():
        for name in runtime.instruction_sets():
            runtime.use_instruction_set(name)
            yield name

    before = runtime.instruction_set()
    yield each
    runtime.use_instruction_set(before)
