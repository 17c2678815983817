"""The Dagster definitions, installed as `odpipe.assets`. The environment's settings decide the graph."""

from .definitions import definitions
from .launchpad import environment_settings

defs = definitions(environment_settings())
