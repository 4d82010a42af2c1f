from . import batch as batch
from . import events as events
from . import example as example
from . import image as image
from . import inputs as inputs
from . import layouts as layouts
from . import loader as loader
from . import records as records
from . import write as write
from . import writer as writer

__all__ = [
    "VERSION",
    "batch",
    "events",
    "example",
    "image",
    "inputs",
    "layouts",
    "loader",
    "records",
    "write",
    "writer",
]

VERSION: str
