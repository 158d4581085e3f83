"""The parts of segmentation: costs, searches, and the choice among their results."""
