"""`arcbraid convert`."""

import logging

from arcbraid import formats
from arcbraid.cli.options import FromFormat, LayerName, Output, Sources, ToFormat

log = logging.getLogger(__name__)


def convert(
    sources: Sources,
    from_format: FromFormat = None,
    to_format: ToFormat = None,
    layer: LayerName = None,
    output: Output = "-",
) -> None:
    """Write annotated files in another format, and say what that format cannot hold."""
    target = formats.output_format(output, to_format)
    losses = formats.convert(formats.read_sources(sources, from_format), output, target, layer)
    for what, count in losses.items():
        log.warning(f"{target} cannot hold {what} ({count:,} sentence{'s' * (count != 1)})")
