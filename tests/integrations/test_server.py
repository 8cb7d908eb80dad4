"""Each test talks to a server that it starts itself on loopback."""

import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

import arcbraid
from arcbraid import Document, InputError, Sentence, SettingsError, drawing
from arcbraid.formats import to_json
from arcbraid.integrations.batcher import Batcher, Order
from arcbraid.integrations.limits import Limits
from arcbraid.integrations.server import ParsedSentence, create_app, listen

JSON = {"Content-Type": "application/json"}
TEXT = "She wants to leave. I didn't see 東京 🙂."


@pytest.fixture(scope="module")
def parser():
    return arcbraid.load(threads=1)


@contextmanager
def serving(app):
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with listen("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def client(parser):
    with serving(create_app(parser)) as client:
        yield client


class HeldParser:
    """The real parser, behind a gate that the test opens."""

    def __init__(self, parser):
        self.layers, self.parser, self.batches = parser.layers, parser, []
        self.entered, self.gate = threading.Event(), threading.Event()

    def pipe(self, documents, **options):
        self.batches.append(len(documents))
        self.entered.set()
        assert self.gate.wait(60)
        return self.parser.pipe(documents, **options)


def test_answers_equal_the_library(client, parser):
    def ask(**body):
        return client.post("/parse", json=body).raise_for_status()

    assert ask(text=TEXT).json() == to_json(parser(TEXT))
    assert ask(text=TEXT, format="conllu").text == parser(TEXT).to_conllu()
    assert ask(text="").json()["sentences"] == []
    tokens = [["She", "left"], ["Go"]]
    assert ask(tokens=tokens).json() == to_json(Document(list(parser.parse_tokens(tokens))))
    marked = client.post("/parse", content=b'\xef\xbb\xbf{"text": "Go."}', headers=JSON)
    assert marked.json() == to_json(parser("Go."))


def test_concurrent_clients_get_their_own_answers(client, parser):
    bodies = [{"text": f"She sold {n} cars.", "confidence": n % 3 == 0} for n in range(48)]
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda body: client.post("/parse", json=body).json(), bodies))
    for body, answer in zip(bodies, answers, strict=True):
        assert answer == to_json(parser(body["text"], confidence=body["confidence"]))


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "Invalid JSON"),
        (b'{"text": "caf\xe9"}', "Invalid JSON"),
        (b'{"text": "\\ud800"}', "Invalid JSON"),
        pytest.param(b"[" * 50_000, "Invalid JSON", id="deep"),
        (b"[]", "object"),
        (b"{}", 'either "text" or "tokens"'),
        (b'{"text": "a", "tokens": [["a"]]}', 'either "text" or "tokens"'),
        (b'{"text": 3}', "text: "),
        (b'{"txet": "a"}', "txet: "),
        (b'{"tokens": ["a"]}', "tokens.0: "),
        (b'{"tokens": [["a", " "]]}', "tokens.0.1: "),
        pytest.param(b'{"tokens": [[' + b'"a",' * 4000 + b'"a"]]}', "at most 4000", id="long"),
        (b'{"text": "a", "format": "xml"}', "'json' or 'conllu'"),
    ],
)
def test_malformed_requests(client, content, problem):
    answer = client.post("/parse", content=content, headers=JSON)
    assert answer.status_code == 422
    assert problem in answer.json()["detail"]


def test_oversized_and_undeclared_requests(client):
    assert client.post("/parse", json={"text": "a" * 100_000}).status_code == 413
    chunks = (b" " * 10_000 for _ in range(11))
    assert client.post("/parse", content=chunks, headers=JSON).status_code == 413
    assert client.post("/parse", data={"text": "a"}).status_code == 415
    assert client.get("/health").json()["waiting"] == 0


@pytest.mark.parametrize(("length", "status"), [(10**9, b"413"), (10, b"408")])
def test_a_body_that_never_comes(parser, length, status):
    head = f"POST /parse HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n"
    with (
        serving(create_app(parser, Limits(upload_seconds=0.1))) as client,
        socket.create_connection(("127.0.0.1", client.base_url.port), 30) as connection,
    ):
        connection.sendall(f"{head}Content-Type: application/json\r\n\r\n".encode())
        assert connection.recv(100).split()[1] == status


def test_a_full_queue_refuses_and_recovers(parser):
    held = HeldParser(parser)
    with serving(create_app(held, Limits(max_waiting=2))) as client, ThreadPoolExecutor() as pool:
        waiting = [pool.submit(client.post, "/parse", json={"text": "Go."}) for _ in range(2)]
        while client.get("/health").json()["waiting"] < 2 and not waiting[0].done():
            time.sleep(0.02)
        refused = client.post("/parse", json={"text": "Go."})
        held.gate.set()
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert [each.result().status_code for each in waiting] == [200, 200]
        assert client.post("/parse", json={"text": "Go."}).status_code == 200


def test_waiting_orders_share_a_batch_but_not_a_fault(parser):
    held = HeldParser(parser)
    batcher = Batcher(held, 1)

    def submit(words):
        return batcher.submit(Order(Document([Sentence(["a"] * words)]), 1, False, len))

    first = submit(1)
    assert held.entered.wait(60)
    good, bad, dropped = submit(2), submit(5000), submit(3)
    dropped.cancel()
    held.gate.set()
    assert first.result(60) == good.result(60) == 1
    assert isinstance(bad.exception(60), InputError)
    assert held.batches[:2] == [1, 2]


def test_openapi_describes_real_answers(client):
    operation = client.get("/openapi.json").json()["paths"]["/parse"]["post"]
    assert (
        "tokens" in operation["requestBody"]["content"]["application/json"]["schema"]["properties"]
    )
    assert {"200", "413", "503"} <= set(operation["responses"])
    for sentence in client.post("/parse", json={"text": TEXT, "confidence": True}).json()[
        "sentences"
    ]:
        assert ParsedSentence(**sentence).model_dump(exclude_unset=True) == sentence
    assert client.get("/docs").status_code == 404


def test_the_command_serves_on_loopback():
    command = [sys.executable, "-m", "arcbraid", "serve", "--port", "0", "--max-bytes", "77"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url, port = re.search(
                r"(http://127\.0\.0\.1:(\d+)/)", server.stderr.readline()
            ).groups()
            assert httpx.get(url + "health", trust_env=False, timeout=60).json()["max_bytes"] == 77
            with pytest.raises(SettingsError, match="choose another"):
                listen("127.0.0.1", int(port))
        finally:
            server.terminate()
        assert server.stderr.read() == ""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    with sync_playwright() as playwright:
        flags = [f"--disable-{each}" for each in quiet]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield browser
        browser.close()


def test_the_page_in_a_browser(browser, client):
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(str(client.base_url))
    page.get_by_role("textbox").fill("She wants to leave.")
    page.get_by_role("button", name="Parse").click()
    words, arcs = page.locator(".words .word"), page.locator(".arc:visible")
    expect(words).to_have_count(5, timeout=30_000)
    everything = page.locator(".arc").count()
    expect(arcs).to_have_count(everything)

    page.get_by_role("slider").press("Home")
    expect(arcs).to_have_count(0)
    page.get_by_role("slider").press("ArrowRight")
    expect(arcs).to_have_count(page.locator('.arc[data-step="1"]').count())
    expect(page.locator("output")).to_contain_text("1 of")
    page.get_by_role("slider").press("End")
    page.get_by_label("tree", exact=True).uncheck()
    expect(arcs).to_have_count(everything - 5)

    markup = "<img src=x onerror=alert(1)> <b>left</b>"
    page.get_by_role("textbox").fill(markup)
    page.get_by_role("textbox").press("Control+Enter")
    expect(page.locator("figcaption").first).to_contain_text("<img", timeout=30_000)
    expect(page.locator("main img, main b")).to_have_count(0)
    expect(page.locator(".above").first).to_be_hidden()

    page.get_by_role("textbox").fill("a" * 100_001)
    page.get_by_role("button", name="Parse").click()
    expect(page.get_by_role("alert")).to_contain_text("over 100,000 bytes")
    assert all(url.startswith(str(client.base_url)) for url in requests)
    assert not errors
    page.close()


def test_a_saved_page_works_alone(browser, parser, tmp_path):
    words = ["</svg><script>document.title='x'</script>", "WWW", "東京都", "\x1b[2J", "left"]
    path = tmp_path / "page.html"
    path.write_text(drawing.to_html(parser.parse_tokens([words], confidence=True)), "utf-8")
    page = browser.new_page(color_scheme="dark", offline=True)
    page.goto(path.as_uri())
    assert page.title() == "arcbraid"
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 17, 23)")
    boxes = [word.bounding_box() for word in page.locator(".words .word").all()]
    assert len(boxes) == 5
    assert all(a["x"] + a["width"] < b["x"] for a, b in pairwise(boxes))
    page.get_by_label("upos").uncheck()
    expect(page.locator('[data-layer="upos"]')).to_be_hidden()
    page.close()
