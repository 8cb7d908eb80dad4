"""A sentence as a NetworkX graph."""

from typing import TYPE_CHECKING, Any

from arcbraid.annotation.layers import Graph, Node
from arcbraid.errors import require

if TYPE_CHECKING:
    from arcbraid.annotation.sentence import Sentence


def to_networkx(sentence: "Sentence", layers: tuple[str, ...]) -> Any:
    require("networkx", "networkx")
    import networkx

    graph = networkx.MultiDiGraph(text=sentence.surface())
    graph.add_node(0)
    for word in sentence:
        start, end = word.span or (None, None)
        known = _known(word.tags | {"form": word.form, "start": start, "end": end})
        graph.add_nodes_from([(word.id, known)])
    elided = {node.id: node.form for node in sentence.empty_nodes}
    for layer in layers or (*sentence.trees, *sentence.graphs):
        for head, dependent, label, confidence, step in sentence.links(layer):
            known = _known({"label": label, "confidence": confidence, "step": step})
            graph.add_edge(head.id if head else 0, dependent.id, layer=layer, **known)
        for source, target, label in sentence.graphs.get(layer, Graph()).empty_arcs:
            for node in {source, target} & elided.keys():
                graph.add_node(_key(node), form=elided[node])
            graph.add_edge(_key(source), _key(target), layer=layer, label=label)
    return graph


def _known(attributes: dict[str, Any]) -> dict[str, Any]:
    """GraphML and GEXF have no way to write None."""
    return {key: value for key, value in attributes.items() if value is not None}


def _key(node: Node) -> int | str:
    return str(node) if node.empty else node.word
