"""Starting a private Ray on this machine, or joining a cluster.

Ray reads several of these settings while it is imported, so nothing may import it before.
"""

import logging
import os
import secrets
import site
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from arcbraid.errors import SettingsError

_PRIVATE = {
    # Despite its name, this holds on Linux too. The node's address is then loopback, instead of
    # the one that a socket aimed at a public name server shows, and every server binds to it.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Other users of the machine can reach loopback, and Ray runs whatever it is sent.
    "RAY_AUTH_MODE": "token",
    # Under `uv run`, each worker would otherwise install the project's packages anew.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
# The default folder of macOS leaves no room for Ray's sockets in a path of 103 bytes.
_SHORT_TEMP = "/tmp" if os.name == "posix" else None


@contextmanager
def private_ray(cores: int) -> Iterator[str]:
    """Run a Ray that listens on loopback alone and contacts nothing. Yields its address."""
    if "ray" in sys.modules:
        raise SettingsError("a private Ray must be started before `ray` is imported")
    parent = os.environ.get("RAY_TMPDIR", _SHORT_TEMP)
    with TemporaryDirectory(prefix="arcbraid-", dir=parent, ignore_cleanup_errors=True) as home:
        # Even with no dashboard and no statistics, Ray asks the clouds' metadata addresses where
        # it is running, unless it finds this file in the home folder.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "USERPROFILE": home,
            "PYTHONUSERBASE": site.getuserbase(),  # It would move with the home folder.
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
        with (
            _environment(_PRIVATE | settings),
            _quietly(),
            _connection(
                "local",
                num_cpus=cores,
                num_gpus=0,
                resources={"TPU": 0},  # Finding one leads to the metadata address as well.
                include_dashboard=False,
                _temp_dir=home,
                _system_config={"enable_metrics_collection": False},
            ) as address,
        ):
            yield address


@contextmanager
def named_cluster(address: str) -> Iterator[str]:
    if "://" in address:
        raise SettingsError(
            f"Ray Data cannot work through {address}; run the command on a node of the cluster, "
            "or by `ray job submit`, with --address auto"
        )
    with _quietly(), _connection(address) as found:
        yield found


@contextmanager
def _connection(address: str, **options: Any) -> Iterator[str]:
    import ray
    import ray.data

    context: Any
    try:
        try:
            context = ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise SettingsError(f"cannot use Ray at the address {address!r}: {error}") from None
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        ray.data.DataContext.get_current().enable_progress_bars = False
        yield context.address_info["gcs_address"]
    finally:
        ray.shutdown()


@contextmanager
def _quietly() -> Iterator[None]:
    """Ray's core logs harmless notes as errors, and prints a worker's death to standard output."""
    with _environment({"RAY_BACKEND_LOG_LEVEL": "fatal"}), redirect_stdout(sys.stderr):
        yield


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(before)
