import random
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, pairwise, repeat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcbraid.errors import ModelError
from arcbraid.text import Segmenter, raw_text
from arcbraid.text.assembly import MOST_CHARACTERS, MOST_TOKENS
from arcbraid.text.raw import written_tokens
from arcbraid.text.segmenter import SETTINGS_FILE, WEIGHTS_FILE, WINDOW

AWKWARD = [
    *" \n\r\t\xa0\u2028\u2029\u200d\u0301\ud800\x00.'’-@İ🇫👩",
    *["\n\n", "\r\n", "She", " doesn't", " au ", "12 500", "http://", "www.", "a.b", "No.", " 5"],
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=30).map("".join)


def forms(segmenter, text):
    return [sentence.forms for sentence in segmenter.split([text])[0]]


def streamed(segmenter, pieces):
    return list(chain.from_iterable(segmenter.stream(pieces)))


def assert_covers(text, sentences):
    place = 0
    for sentence in sentences:
        assert len(sentence) == len(sentence.starts) == len(sentence.ends) == len(sentence.misc)
        assert sentence.text == raw_text([sentence])
        assert sentence.text == " ".join(text[sentence.starts[0] : sentence.ends[-1]].split())
        for form, first, last, space_after in written_tokens(sentence):
            start, end = sentence.starts[first - 1], sentence.ends[last - 1]
            assert place <= start < end
            assert not text[place:start].strip()
            assert form == " ".join(text[start:end].split())
            assert space_after == (not text[end : end + 1].strip())
            place = end
    assert not text[place:].strip()


@given(st.lists(texts, max_size=5))
def test_every_character_lands_in_one_token_alone_or_batched(segmenter, batch):
    for text, sentences in zip(batch, segmenter.split(batch), strict=True):
        assert_covers(text, sentences)
        assert [sentences] == segmenter.split([text])


@given(st.lists(texts, max_size=5))
def test_pieces_make_no_difference(segmenter, pieces):
    text = "".join(pieces)
    (whole,) = segmenter.split([text])
    assert streamed(segmenter, pieces) == whole
    assert streamed(segmenter, text) == whole


@pytest.mark.parametrize("size", [1, 977, WINDOW, 10**6])
def test_long_paragraphs_stream_as_they_split(segmenter, toy_corpus, size):
    rng = random.Random(size)
    long = raw_text(toy_corpus * 3)
    text = f"Hi.\n\n{long}\r\n\r\n{long[: WINDOW - rng.randrange(4)]}\r\n\r\n{long}"
    pieces = (text[start : start + size] for start in range(0, len(text), size))
    whole = segmenter.split(["First.", text, "Last."])[1]
    assert streamed(segmenter, pieces) == whole
    assert_covers(text, whole)


def test_windows_leave_no_seams(segmenter, toy_corpus):
    gold = toy_corpus * 5
    assert forms(segmenter, raw_text(gold)) == [sentence.forms for sentence in gold]


@pytest.mark.parametrize("piece", ["She sees the cat. ", "She sees the cat.\n\n", "x"])
def test_an_endless_text_streams(segmenter, piece):
    assert all(islice(segmenter.stream(repeat(piece)), 3))


@pytest.mark.parametrize(
    "unit",
    ["a", "word ", "a,", ".", "é\u0301", "\u0301", "🇫", "a@", "http://a)", "a" + " " * 30_000],
)
def test_text_with_no_sentence_end_is_split(segmenter, unit):
    text = unit * (70_000 // len(unit))
    (sentences,) = segmenter.split([text])
    assert_covers(text, sentences)
    assert max(len(sentence) for sentence in sentences) <= MOST_TOKENS
    assert max(len(sentence.text) for sentence in sentences) <= MOST_CHARACTERS


@pytest.mark.parametrize("blank", ["\n\n", "\r\n\r\n", "\r\r", "\n \t\xa0\n", "\n\n\n", "\u2029"])
def test_a_blank_line_ends_a_sentence(segmenter, blank):
    assert forms(segmenter, f"She sees{blank}the cat") == [["She", "sees"], ["the", "cat"]]


@pytest.mark.parametrize("space", ["\n", "\r\n", "\r", "\t", "\xa0", "  ", " \r\n "])
def test_other_white_space_is_a_space(segmenter, space):
    text = "She sees 12 500 cats. The clerk sees a red-hat."
    assert forms(segmenter, text.replace(" ", space)) == [
        ["She", "sees", "12 500", "cats", "."],
        ["The", "clerk", "sees", "a", "red", "-", "hat", "."],
    ]


@pytest.mark.parametrize("mark", "'’")
def test_multiword_tokens_with_unseen_hosts(segmenter, mark):
    ((sentence,),) = segmenter.split([f"Zorblat{mark}s dog goes au the park."])
    assert sentence.forms == ["Zorblat", f"{mark}s", "dog", "goes", "à", "le", "the", "park", "."]
    assert [token[:3] for token in sentence.multiwords] == [(1, 2, f"Zorblat{mark}s"), (5, 6, "au")]
    assert sentence.starts[:3] == [0, 0, 10]


def test_unicode_form_makes_no_difference(segmenter):
    text = "Émile's dog sees the café, 한국. She sees Å."
    decomposed = forms(segmenter, unicodedata.normalize("NFD", text))
    composed = [[unicodedata.normalize("NFC", form) for form in line] for line in decomposed]
    assert composed == forms(segmenter, text)


@pytest.mark.parametrize("emoji", ["👩‍👩‍👧", "👍🏽", "🇫🇷", "❤️", "🏳️‍🌈"])
def test_each_emoji_is_a_token(segmenter, emoji):
    tokens = chain(*forms(segmenter, f"good{emoji}{emoji}day"))
    assert list(tokens) == ["good", emoji, emoji, "day"]


@pytest.mark.parametrize("around", ["{}.", "({})", "<{}>,", "“{}”", "見{}。"])
@pytest.mark.parametrize(
    "link",
    [
        "https://example.org/wiki/Köln_(Stadt)?a=1&b=2#top",
        "https://example.org/wiki/東京",
        "www.example.org/a-b",
        "jo.o'neil+x@mail.example.org",
    ],
)
def test_addresses_stay_whole(segmenter, link, around):
    assert link in chain(*forms(segmenter, f"She sees {around.format(link)} now"))


def test_the_awkward_cases(segmenter, cases):
    names = ["emoji-offsets", "tab-and-newline-in-sentence", "punctuation-only"]
    batch = [(cases / f"{name}.txt").read_bytes().decode() for name in names]
    emoji, (tabbed,), marks = results = segmenter.split(batch)
    spans = {span for line in emoji for span in zip(line.starts, line.ends, strict=True)}
    assert spans >= {(0, 1), (2, 7), (13, 16), (17, 22)}
    assert tabbed.text == "The clerk stamped the parcel."
    assert len(tabbed) == 6
    assert len(marks) >= 2
    for text, sentences in zip(batch, results, strict=True):
        assert_covers(text, sentences)
    assert segmenter.split(["", " \n\n "]) == [[], []]


def test_threads_agree(segmenter, toy_corpus):
    batch = [raw_text(toy_corpus[a:b]) for a, b in pairwise(range(0, 600, 20))]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda text: segmenter.split([text])[0], batch))
    assert results == segmenter.split(batch)


def test_a_saved_segmenter_is_the_same_and_needs_no_torch(segmenter, toy_corpus, tmp_path):
    segmenter.save(tmp_path)
    batch = [raw_text(toy_corpus), "Zorblat's dog."]
    assert Segmenter.load(tmp_path).split(batch) == segmenter.split(batch)
    script = (
        "import sys, pathlib; from arcbraid.text import Segmenter;"
        "Segmenter.load(pathlib.Path(sys.argv[1])).split(['Hi.']);"
        "assert not {'torch', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


@pytest.mark.parametrize("name", [SETTINGS_FILE, WEIGHTS_FILE])
@pytest.mark.parametrize("content", [None, b"", b"{}", b"[]", b'{"format": 99}', b"\xff" * 99])
def test_a_damaged_file_is_named(segmenter, tmp_path, name, content):
    segmenter.save(tmp_path)
    (tmp_path / name).unlink()
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ModelError, match="Cannot load the segmenter"):
        Segmenter.load(tmp_path)
