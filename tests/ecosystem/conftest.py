# Before TensorFlow, which would load the system's libstdc++: conda's torch needs its own.
import torch  # noqa: F401
