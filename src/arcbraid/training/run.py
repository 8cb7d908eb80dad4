"""A whole run: check the inputs, train, export, and put the model in place."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from arcbraid import scoring
from arcbraid.errors import CheckpointError, SettingsError
from arcbraid.files import atomic_folder
from arcbraid.formats import split_source
from arcbraid.network.stored import choose_device
from arcbraid.runtime.folder import LOG, MANIFEST, SEGMENTER, ModelFolder
from arcbraid.text import Segmenter, raw_text
from arcbraid.training.checkpoint import Checkpoint
from arcbraid.training.config import Config
from arcbraid.training.hardware import choose_dtype, tune_cpu
from arcbraid.training.loop import Loop
from arcbraid.training.preparation import Setup, prepare
from arcbraid.training.publishing import Scores, publish
from arcbraid.training.replicas import join_replicas
from arcbraid.training.report import Report
from arcbraid.training.segmenter import train_segmenter
from arcbraid.training.teacher import Teacher

Sources = str | Path | Sequence[str | Path]

_CHECKPOINT = "checkpoint.safetensors"
_LABELS = "teacher-labels"
_LABELS_USED = f"{_LABELS}.txt"
_LABELLING_SHARE = 0.4
_EXPORT_SECONDS = 4
_SEGMENTER_SHARE = 0.1
_SEGMENTER_SECONDS = 600


def train(
    train: Sources,
    dev: Sources,
    out: str | Path,
    *,
    teacher: str | Path | None = None,
    text: Sources = (),
    cache: str | Path | None = None,
    preset: str | None = None,
    encoder: str | Path | None = None,
    config: Config = None,
    max_minutes: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str | None = None,
    resume: bool = False,
    init: str | Path | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> Scores:
    """Train on files given as `[NAME=]FILE`, write the model to `out`, and return its dev scores.

    A `teacher` model labels the files in `text` as further examples, and keeps its labels in
    `cache` if one is named. `encoder` is short for the setting `words.encoder`. The preset is by
    default `accurate` with an encoder, `student` with a teacher, and otherwise `fast`.

    Until the model is whole, everything is kept in the folder `OUT.partial` beside it.
    """
    began = time.monotonic()
    if (max_minutes is not None and not max_minutes > 0) or seed < 0 or (threads or 0) < 0:
        raise SettingsError("max_minutes and threads must be above 0, and seed must be 0 or more")
    train, dev, text = ([f] if isinstance(f, str | Path) else f for f in (train, dev, text))
    if bool(teacher) != bool(text):
        raise SettingsError("a teacher and the text for it to label go only together")
    if cache:
        _check_cache(Path(cache), Path(out))
    has_encoder = encoder or (init and ModelFolder(init).manifest.words.encoder)
    preset = preset or ("accurate" if has_encoder else "student" if teacher else "fast")
    work = partial_folder(out)
    _check_destination(Path(out), work, resume, overwrite)
    tune_cpu(threads)
    with join_replicas(choose_device(device)) as replicas:
        report = Report(work / LOG, quiet) if replicas.leads else Report(None, quiet=True)
        resuming, labeller = resume and (work / _CHECKPOINT).exists(), None
        if teacher:
            until = max_minutes and began + 60 * max_minutes * _LABELLING_SHARE
            labels = Path(cache or work / _LABELS)
            labeller = Teacher(ModelFolder(teacher), text, labels, threads, replicas, report, until)
            if resuming and (work / _LABELS_USED).exists():
                labeller.used, labeller.deadline = (work / _LABELS_USED).read_text().split(), None
        setup = prepare(train, dev, preset, config, init, seed, labeller, encoder)
        report.say(_introduction(setup))
        fingerprint = setup.fingerprint()
        replicas.wait()  # All have looked at the destination before the leader changes it.
        if replicas.leads and not resuming:
            if resume:
                report.say(
                    f"There is no checkpoint in {work}, so this run starts from the beginning"
                )
            _start_afresh(setup, work, max_minutes)
            Checkpoint(work / _CHECKPOINT, fingerprint).save()
        replicas.wait()
        checkpoint = Checkpoint.load(work / _CHECKPOINT, fingerprint)
        began -= checkpoint.position.seconds

        setup.network.to(replicas.device)
        dtype = choose_dtype(setup.settings.training.precision, replicas.device)
        deadline = max_minutes and 60 * max_minutes - _EXPORT_SECONDS
        Loop(
            setup, report, checkpoint, replicas, dtype, lambda: time.monotonic() - began, deadline
        ).run()
    if not replicas.leads:
        return {}

    record = {
        # Without their folders, which are nobody's business once the model is shared.
        "train": [Path(split_source(source)[1]).name for source in train],
        "dev": [Path(split_source(source)[1]).name for source in dev],
        "sentences": len(setup.train),
        "words": setup.examples.words - setup.examples.labelled_words,
        "teacher": teacher and Path(teacher).resolve().name,
        "text": [Path(source).name for source in text],
        "labelled_words": setup.examples.labelled_words,
        "preset": preset,
        "init": setup.initial and setup.initial.path.name,
        "seed": seed,
        "epochs": round(checkpoint.position.words / setup.examples.words_per_epoch, 1),
        "minutes": round((time.monotonic() - began) / 60, 1),
        "settings": setup.settings.training.model_dump(mode="json"),
    }
    with atomic_folder(out) as folder:
        if (work / SEGMENTER).exists():
            Segmenter.load(work).save(folder)
        scores = publish(setup, record, folder)
        shutil.copy(work / LOG, folder)
    shutil.rmtree(work)
    figures = "  ".join(f"{name} {each['f1']:.2f}" for name, each in scores.items())
    report.say(f"Wrote {out}. Dev F1 of the exported model: {figures}")
    return scores


def partial_folder(out: str | Path) -> Path:
    """Where a run keeps its work until the model is whole."""
    return Path(f"{Path(out).resolve()}.partial")


def _introduction(setup: Setup) -> str:
    names = ", ".join(layer.name for layer in setup.model.inventory.layers)
    labelled = setup.examples.labelled_words
    gold = f"{len(setup.train):,} sentences ({setup.examples.words - labelled:,} words)"
    return f"Training {names} on {gold}" + f", and {labelled:,} labelled words" * bool(labelled)


def _check_cache(cache: Path, out: Path) -> None:
    for folder in (out.resolve(), partial_folder(out)):
        if cache.resolve().is_relative_to(folder):
            raise SettingsError(f"the run will replace all of {folder}; put the cache elsewhere")
    if cache.is_file():
        raise SettingsError(f"{cache} is a file; name a folder for the cache")


def _check_destination(out: Path, work: Path, resume: bool, overwrite: bool) -> None:
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        if not (out / MANIFEST).is_file():
            raise SettingsError(f"{out} exists and is not a model; choose another --out")
        if not overwrite:
            raise SettingsError(
                f"{out} already holds a model; choose another --out, or add --overwrite"
            )
    if (work / _CHECKPOINT).exists():
        if not (resume or overwrite):
            raise CheckpointError(
                f"{work} holds an unfinished run", "add --resume, or --overwrite to start again"
            )
    elif work.exists() and any(
        not file.name.startswith(("segmenter.", "checkpoint.", _LABELS)) for file in work.iterdir()
    ):
        raise SettingsError(f"{work} is needed for checkpoints; move it, or choose another --out")


def _start_afresh(setup: Setup, work: Path, max_minutes: float | None) -> None:
    work.mkdir(parents=True, exist_ok=True)
    for file in work.iterdir():
        if file.is_file():  # A teacher's labels stay.
            file.unlink()
    if setup.teacher:
        (work / _LABELS_USED).write_text("\n".join(setup.teacher.used or ()))
    seconds = 60 * max_minutes * _SEGMENTER_SHARE if max_minutes else _SEGMENTER_SECONDS
    if segmenter := _segmenter(setup, setup.examples.seed, seconds):
        segmenter.save(work)


def _segmenter(setup: Setup, seed: int, seconds: float) -> Segmenter | None:
    """The one learnt from this corpus or an inherited one, whichever is better on dev."""
    inherited = setup.initial.segmenter if setup.initial else None
    inherited = inherited or (setup.teacher.folder.segmenter if setup.teacher else None)
    if not setup.settings.training.segmenter:
        return inherited
    learnt = train_segmenter(setup.train, setup.dev, seed=seed, max_seconds=seconds)
    gold = [sentence for sentence in setup.dev if sentence.text]
    if not (inherited and learnt and gold):
        return inherited or learnt

    def merit(segmenter: Segmenter) -> float:
        scores = scoring.evaluate(gold, segmenter.split([raw_text(gold)])[0], [], raw=True)
        return scores["Words"]["f1"] + scores["Sentences"]["f1"]

    return max(inherited, learnt, key=merit)
