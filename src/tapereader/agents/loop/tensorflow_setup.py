"""TensorFlow, set up for many small networks. Use it through `runtime`."""

import os
from collections.abc import Callable
from contextlib import suppress

# Each core becomes a device with one thread of its own, and trains its own groups of seeds. A pool
# that they shared would split sums by its size, and so round differently on other machines.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "true")
# The CPU library gets only matrix products. Letting it fuse small sums too is a third slower.
# An unknown flag is fatal, which is why pyproject.toml holds TensorFlow to one minor version.
os.environ["XLA_FLAGS"] = (
    "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512 "
    f"--xla_cpu_experimental_ynn_fusion_type=individual_dot {os.environ.get('XLA_FLAGS', '')}"
)
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # parallel runs share a card
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import tensorflow as tf

from tapereader.agents.backend import Array, Backend
from tapereader.agents.loop import xla_hints

tf.get_logger().setLevel("ERROR")  # each new shape of market is traced anew, and that is no fault


def _recur(step: Callable[[Array, Array], Array], state: Array, sequence: Array) -> Array:
    steps_first = tf.transpose(sequence, (2, 0, 1, 3))
    return tf.foldl(step, steps_first, state)


TF = Backend(
    total=lambda values: tf.reduce_sum(values, axis=1, keepdims=True),
    where=tf.where,
    maximum=tf.maximum,
    log=tf.math.log,
    cost_passes=2,
    affine=xla_hints.affine,
    relu=tf.nn.relu,
    exp=tf.exp,
    tanh=tf.tanh,
    sin=tf.sin,
    cos=tf.cos,
    rsqrt=tf.math.rsqrt,
    largest=lambda values: tf.stop_gradient(tf.reduce_max(values, axis=1, keepdims=True)),
    reshape=tf.reshape,
    transpose=tf.transpose,
    join=lambda parts: tf.concat(parts, axis=1),
    unstack=lambda values: tf.unstack(values, axis=1),
    recur=_recur,
    once=xla_hints.once,
    for_each_seed=lambda values, parameter: values,
)


def _devices() -> list[str]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    [processor] = tf.config.list_physical_devices("CPU")
    with suppress(RuntimeError):  # The caller has already started TensorFlow with its own devices.
        each = [tf.config.LogicalDeviceConfiguration()] * (cores or 1)
        tf.config.set_logical_device_configuration(processor, each)
    found = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return [device.name for device in found]


DEVICES = _devices()
