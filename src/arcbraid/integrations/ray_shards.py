"""Parsing shards on Ray, into a folder that appears only once it is whole.

A shard is one task. Each attempt at it writes a file of its own, and only the one that reports
back is moved into place. So a worker's death loses no row and repeats none.
"""

import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from arcbraid.errors import ArcbraidError
from arcbraid.files import atomic_folder
from arcbraid.integrations.ray import ParseBatch, share_model
from arcbraid.integrations.ray_cluster import named_cluster, private_ray
from arcbraid.integrations.ray_files import check_beginning, find_shards, parse_shard
from arcbraid.runtime.windows import allowed_cores

log = logging.getLogger(__name__)

MOST_ATTEMPTS = 4
"""Without a limit, a shard that exhausts its worker's memory would be tried for ever."""


class _Worker:
    def __init__(self, model: Any, attempts: Path, options: dict[str, Any]) -> None:
        self.parse = ParseBatch(model, **options)
        self.attempts = attempts

    def __call__(self, shard: dict[str, Any]) -> dict[str, Any]:
        """A fault is returned, since Ray would wrap a raised one in tracebacks."""
        source = Path(shard["source"])
        try:
            target = self._new_attempt(source, int(shard["number"])) / source.name
            rows = parse_shard(self.parse, source, target)
        except (ArcbraidError, OSError) as error:
            return shard | {"fault": str(error), "written": "", "rows": 0}
        return shard | {"fault": "", "written": str(target), "rows": rows}

    def _new_attempt(self, source: Path, number: int) -> Path:
        if not (source.exists() and self.attempts.exists()):
            raise ArcbraidError(
                f"a worker cannot see {source} or the output; "
                "put both on a file system that all nodes have at the same path"
            )
        own = self.attempts / str(number)
        own.mkdir(exist_ok=True)
        if len(list(own.iterdir())) >= MOST_ATTEMPTS:
            raise ArcbraidError(
                f"{source}: {MOST_ATTEMPTS} workers died on it, perhaps for lack of memory; "
                "split its longest texts, or use fewer --workers"
            )
        attempt = own / f"{os.getpid()}-{os.urandom(4).hex()}"
        attempt.mkdir()
        return attempt


def parse_shards(
    inputs: Iterable[Path],
    output: Path,
    *,
    model: str | Path | None = None,
    address: str | None = None,
    workers: int | None = None,
    **options: Any,
) -> None:
    """Write each shard to the new folder `output`. The `options` are those of `ParseBatch`."""
    _refuse_existing(output)
    shards = find_shards(inputs)
    check_beginning(ParseBatch(model, **options), next(iter(shards.values())))
    if address is None or address == "local":
        cores = workers or allowed_cores()
        cluster, workers = private_ray(cores), min(cores, len(shards))
        options["threads"] = cores // workers
    else:
        cluster = named_cluster(address)

    with atomic_folder(output) as draft:
        attempts = Path(mkdtemp(prefix=".attempts-", dir=draft))
        shutil.copymode(draft, attempts)  # A cluster's workers may be another user of the group.
        with cluster:
            rows = 0
            for done, result in enumerate(_run(shards, attempts, model, workers, options), 1):
                if result["fault"]:
                    raise ArcbraidError(result["fault"])
                target = draft / result["name"]
                target.parent.mkdir(parents=True, exist_ok=True)
                Path(result["written"]).rename(target)
                rows += result["rows"]
                log.info("%d of %d shards done; documents: %s", done, len(shards), f"{rows:,}")
        shutil.rmtree(attempts)
        _refuse_existing(output)


def _run(
    shards: dict[Path, Path],
    attempts: Path,
    model: str | Path | None,
    workers: int | None,
    options: dict[str, Any],
) -> Iterator[dict[str, Any]]:
    """Each shard's result, as it comes."""
    import ray
    import ray.data

    # A large shard shows no progress until it is done.
    ray.data.DataContext.get_current().execution_no_progress_timeout_s = -1
    workers = min(workers or int(ray.cluster_resources().get("CPU", 0)) or 1, len(shards))
    items = [
        {"number": number, "name": str(name), "source": str(source)}
        for number, (name, source) in enumerate(shards.items())
    ]
    results: Any = ray.data.from_items(items, override_num_blocks=len(items)).map(
        _Worker,
        fn_constructor_args=(model and share_model(model), attempts, options),
        compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=1),
        num_cpus=options.get("threads", 1),
    )
    try:
        for batch in results.iter_batches(batch_size=1, batch_format="pyarrow", prefetch_batches=0):
            yield from batch.to_pylist()
    except ray.exceptions.RayError as error:
        raise ArcbraidError(
            "Ray's workers failed; check that each node has this release of arcbraid and enough "
            f"memory. Ray says: {error}"
        ) from None


def _refuse_existing(output: Path) -> None:
    if os.path.lexists(output):
        raise ArcbraidError(f"{output} exists already; name a new folder")
