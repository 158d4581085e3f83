"""What is steady within a segment. Each class can be the `model` of a `Segmenter`."""

from tailwise.change.costs.base import Cost
from tailwise.change.costs.counts import CountsCost
from tailwise.change.costs.covariance import CovarianceCost
from tailwise.change.costs.mean import MeanCost
from tailwise.change.costs.meanvar import MeanVarCost
from tailwise.change.costs.trend import TrendCost

__all__ = ["Cost", "CountsCost", "CovarianceCost", "MeanCost", "MeanVarCost", "TrendCost"]
