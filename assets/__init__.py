"""The Dagster definitions, installed as `odpipe.assets`. The environment's settings decide the graph."""

import gc

from .definitions import definitions
from .launchpad import environment_settings

# The code's digests are read into many small objects that all stay, which the collector would scan in vain.
gc.disable()
try:
    defs = definitions(environment_settings())
    gc.freeze()
finally:
    gc.enable()
