"""Count the arithmetic of matrix products in the graph that training compiled."""

from tapereader.agents.building import algorithm_for
from tapereader.agents.loop.checkpoints import seed_groups
from tapereader.agents.loop.seed_group import compiled_loop
from tapereader.agents.networks.base import Spaces
from tapereader.cartpole.dynamics import SPACES
from tapereader.params.markets import FeatureParams


def flops_per_step(settings, assets):
    """For one seed, acting included. `train` must have run with these settings."""
    spaces = Spaces(FeatureParams().window, channels=1) if assets else SPACES
    (function,) = compiled_loop(algorithm_for(settings, spaces))._list_all_concrete_functions()
    (loop,) = filter(_is_loop, function.graph.get_operations())
    # Within a step, the only loop that holds products is PPO's, over its epochs.
    flops = graph_flops(loop._body_graph, trips=getattr(settings, "epochs", 1))
    return flops / len(seed_groups(settings)[0])


def graph_flops(graph, trips):
    """Products that no output needs are left out, since the compiler drops them."""
    needed, waiting = set(), [output.op for output in graph.outputs]
    while waiting:
        if (op := waiting.pop()) not in needed:
            needed.add(op)
            waiting += [tensor.op for tensor in op.inputs]
    loops = sum(graph_flops(op._body_graph, trips) for op in needed if _is_loop(op))
    return trips * loops + sum(_product_flops(op) for op in needed if _is_product(op))


def _is_loop(op):
    return op.type.endswith("While")


def _is_product(op):
    """One with a vector of ones is a sum, which PyTorch's counter leaves out too."""
    return "MatMul" in op.type and op.inputs[1].op.type not in ("Const", "Fill")


def _product_flops(op):
    transposed = op.get_attr("transpose_a" if op.type == "MatMul" else "adj_x")
    return 2 * op.outputs[0].shape.num_elements() * op.inputs[0].shape[-2 if transposed else -1]
