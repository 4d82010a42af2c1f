import os

# Before TensorFlow, which would load the system's libstdc++: conda's torch needs its own.
import torch  # noqa: F401

# These libraries would otherwise look for updates or report their use.
os.environ.update(
    NO_ALBUMENTATIONS_UPDATE="1",
    LIGHTLY_DID_VERSION_CHECK="True",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_OFFLINE="1",
)
