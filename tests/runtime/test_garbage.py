import gc
import os

import pytest

import arcbraid
from arcbraid.garbage import collection_put_off


@pytest.fixture(autouse=True)
def restore_collection():
    yield
    gc.enable()


@pytest.mark.parametrize("enabled", [True, False])
def test_parsing_leaves_the_collector_as_the_caller_set_it(enabled):
    (gc.enable if enabled else gc.disable)()
    seen = []

    def texts():
        for _ in range(3):
            seen.append(gc.isenabled())
            yield "It rains. " * 2000

    seen += [gc.isenabled() for _ in arcbraid.load(threads=1).pipe(texts())]
    assert seen == [enabled] * 6
    assert gc.isenabled() == enabled


def test_collection_resumes_after_a_fault():
    with pytest.raises(KeyError), collection_put_off():
        raise KeyError
    assert gc.isenabled()


def test_overlapping_work_cannot_leave_collection_off():
    first, second = collection_put_off(), collection_put_off()
    first.__enter__()
    second.__enter__()
    assert not gc.isenabled()
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert gc.isenabled()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_collects():
    with collection_put_off():
        if not (child := os.fork()):
            os._exit(gc.isenabled())
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1
