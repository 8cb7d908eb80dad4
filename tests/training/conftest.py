import pytest
from toys import toy_corpus

import arcbraid


@pytest.fixture(scope="session")
def toy_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "toy.conllu"
    arcbraid.write(toy_corpus(60), path)
    return path
