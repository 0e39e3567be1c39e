"""What Keras runs the network on: TensorFlow or JAX."""

import contextlib
import functools
import os
from importlib import import_module
from importlib.util import find_spec

from hpcsel.core.errors import InputError, require_extra, unknown

TENSORFLOW, JAX = "tensorflow", "jax"
_EXTRAS = {TENSORFLOW: "dnn", JAX: "dnn-jax"}


def name() -> str:
    """KERAS_BACKEND, else the first that is installed."""
    return os.environ.get("KERAS_BACKEND") or next(filter(find_spec, _EXTRAS), TENSORFLOW)


def require() -> None:
    """Refuse unless Keras and the backend are installed. It imports neither."""
    if name() not in _EXTRAS:
        raise InputError(unknown("KERAS_BACKEND", name(), _EXTRAS))
    for module in (name(), "keras"):
        require_extra(module, _EXTRAS[name()], "the network")


@functools.cache
def prepare() -> None:
    """Set the backend to give the same bits each time. It must precede the import of Keras."""
    os.environ["KERAS_BACKEND"] = name()  # over what ~/.keras/keras.json says
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    if name() == JAX:
        # Later flags win, so the user's own still count.
        os.environ["XLA_FLAGS"] = f"--xla_gpu_deterministic_ops {os.environ.get('XLA_FLAGS', '')}"
    else:
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # its convolutions are much the faster
        threading = import_module(TENSORFLOW).config.threading
        # Fits run side by side, and one thread each makes sums independent of the number of cores.
        with contextlib.suppress(RuntimeError):  # the caller's own use of TensorFlow has fixed it
            threading.set_intra_op_parallelism_threads(1)
            threading.set_inter_op_parallelism_threads(1)


def libraries() -> list[str]:
    prepare()
    return [import_module("keras").__version__, name(), import_module(name()).__version__]


def takes_the_machine() -> bool:
    """Whether one fit has a GPU or all cores, so that fits must take turns."""
    prepare()
    return name() == JAX or bool(import_module(TENSORFLOW).config.list_physical_devices("GPU"))
