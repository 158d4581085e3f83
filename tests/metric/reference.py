"""The large-margin loss, written as its definition reads."""

import numpy as np


def nearest_of_class(rows, y, k):
    targets = np.full((len(y), k), -1)
    for row in range(len(y)):
        order = np.argsort(((rows - rows[row]) ** 2).sum(axis=1), kind="stable")
        nearest = order[(y[order] == y[row]) & (order != row)][:k]
        targets[row, : len(nearest)] = nearest
    return targets


def triplet_loss(points, y, targets, weights):
    total = 0.0
    for row in range(len(y)):
        squares, others = ((points - points[row]) ** 2).sum(axis=1), y != y[row]
        for target in targets[row][targets[row] >= 0]:
            total += weights[row] * squares[target]
            total += weights[others] @ np.maximum(1 + squares[target] - squares[others], 0)
    return total / len(y)
