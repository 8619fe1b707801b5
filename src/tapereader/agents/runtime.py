"""TensorFlow, set up for many small networks. Import it from here."""

import os

# Groups of seeds train on threads of their own. One thread inside each operation is faster at
# these sizes, and keeps sums in one order whatever the number of cores.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
# Handing only matrix products to the CPU library is a third faster than its fused small sums.
# An unknown flag is fatal, which is why pyproject.toml holds TensorFlow to one minor version.
os.environ["XLA_FLAGS"] = (
    "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512 "
    f"--xla_cpu_experimental_ynn_fusion_type=individual_dot {os.environ.get('XLA_FLAGS', '')}"
)
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # parallel runs share a card
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import tensorflow as tf

from tapereader.agents.backend import Backend

tf.get_logger().setLevel("ERROR")  # each new shape of market is traced anew, and that is no fault

__all__ = ["TF", "tf"]

TF = Backend(
    total=lambda values: tf.reduce_sum(values, axis=-1, keepdims=True),
    where=tf.where,
    maximum=tf.maximum,
    log=tf.math.log,
    cost_passes=2,
    relu=tf.nn.relu,
    exp=tf.exp,
    tanh=tf.tanh,
    sin=tf.sin,
    cos=tf.cos,
    rsqrt=tf.math.rsqrt,
    softmax=tf.nn.softmax,
    reshape=tf.reshape,
    join=lambda parts: tf.concat(parts, axis=-1),
)
