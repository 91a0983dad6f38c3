"""The dialect tagger, its fast kernel, and the published model that teaches it."""
