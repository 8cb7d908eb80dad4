"""The spaCy component, `nlp.add_pipe("arcbraid")`.

spaCy imports this module for every pipeline, even one without the component. So the parser is
imported only when it is used.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.util import minibatch
from srsly import msgpack_dumps, msgpack_loads

from arcbraid.files import atomic_folder
from arcbraid.integrations.spacy_layers import add_extensions

if TYPE_CHECKING:
    from arcbraid.integrations.packing import Packed
    from arcbraid.integrations.spacy_arrays import Annotator

add_extensions()


class Component(Pipe):
    """Annotates spaCy's own tokens.

    The model is opened on first use, since `spacy.load` builds the component from a config that
    names the original folder, and only then hands it the saved copy.
    """

    def __init__(self, name: str, model: str | None, threads: int | None) -> None:
        self.name = name
        self.threads = threads
        self._model: Path | Packed | None = None if model is None else Path(model).absolute()

    @cached_property
    def _annotate(self) -> "Annotator":
        from arcbraid.integrations.packing import load_packed
        from arcbraid.integrations.spacy_arrays import Annotator
        from arcbraid.parser import load

        if isinstance(self._model, dict):
            return Annotator(load_packed(self._model, self.threads))
        return Annotator(load(self._model, threads=self.threads))

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        annotate = self._annotate
        for _, alike in groupby(stream, lambda doc: doc.vocab):
            for docs in minibatch(alike, batch_size):
                try:
                    annotate(docs)
                except Exception as error:
                    self.get_error_handler()(self.name, self, docs, error)
                else:
                    yield from docs

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        from arcbraid.integrations.packing import unpack

        if model := self._packed():
            with atomic_folder(path) as folder:
                unpack(model, folder)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self._use(Path(path).absolute() if self._model else None)

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return msgpack_dumps(self._packed())

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        return self._use(msgpack_loads(data))

    def __reduce__(self) -> tuple[Any, ...]:
        """For `n_process`: sessions cannot be sent to another process, so it opens its own."""
        state = {key: value for key, value in vars(self).items() if key != "_annotate"}
        return Component, (self.name, None, self.threads), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def _packed(self) -> "Packed | None":
        """The user's model. The bundled one comes with the package, and is not saved."""
        from arcbraid.integrations.packing import pack

        return pack(self._model) if isinstance(self._model, Path) else self._model

    def _use(self, model: "Path | Packed | None") -> Self:
        self._model = model
        vars(self).pop("_annotate", None)
        return self


@Language.factory(
    "arcbraid",
    default_config={"model": None, "threads": None},
    assigns=[
        *(f"token.{name}" for name in ("pos", "tag", "morph", "lemma", "head", "dep")),
        "token.is_sent_start",
        "doc.sents",
        "doc._.arcbraid",
    ],
)
def make_component(nlp: Language, name: str, model: str | None, threads: int | None) -> Component:
    return Component(name, model, threads)
