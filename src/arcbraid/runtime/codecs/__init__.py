"""Codecs turn open sets of written labels into small sets that a network can predict."""

from arcbraid.runtime.codecs.edits import EditCodec
from arcbraid.runtime.codecs.frames import FrameCodec
from arcbraid.runtime.codecs.markers import MarkerCodec
from arcbraid.runtime.codecs.plain import Codec, Lexicon, column

# In the order of decoding, since each may read the layers of those before it.
CODECS: dict[str, type[Codec]] = {
    "plain": Codec,
    "edit": EditCodec,
    "frame": FrameCodec,
    "marker": MarkerCodec,
}

__all__ = ["CODECS", "Codec", "Lexicon", "column"]
