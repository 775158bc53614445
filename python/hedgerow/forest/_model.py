"""The name by which pickles of format 1 know the engine."""

from hedgerow.forest._engine import ForestEngine

Model = ForestEngine
