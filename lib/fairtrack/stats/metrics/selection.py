"""The selection rate. Equal rates are demographic parity."""

from fairtrack.stats.metrics.shares import Share, ShareMetric

METRICS = [ShareMetric("selection", "selection rate", "the share called positive", Share("prediction"))]
