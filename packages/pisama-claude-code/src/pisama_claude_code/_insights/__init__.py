"""What a project's sessions teach when they are read together.

A kind of lesson is a module with two functions, listed in `notes`. `take(trace)` runs in a worker
and gives a few small `Sighting`s. `lessons(history, sightings)` gets those of a whole project.
"""

from pisama_claude_code._insights.notes import take_notes
from pisama_claude_code._insights.survey import Insights

__all__ = ["Insights", "take_notes"]
