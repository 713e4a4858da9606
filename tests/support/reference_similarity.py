"""Reference implementations of motif similarity and of the areas under ranking curves."""

import numpy as np

UNIFORM = np.full(4, 0.25)


def compute_similarity(query, target, offset):
    """Return the similarity of two probability matrices, with `target` starting at `offset`."""
    distance = 0
    total = 0
    for position in range(min(offset, 0), max(len(query), offset + len(target))):
        in_query = 0 <= position < len(query)
        query_row = query[position] if in_query else UNIFORM
        target_row = target[position - offset] if 0 <= position - offset < len(target) else UNIFORM
        weight = 1 if in_query else 1 / 8
        distance += weight * np.linalg.norm(query_row - target_row)
        total += weight * (
            np.linalg.norm(query_row - UNIFORM) + np.linalg.norm(target_row - UNIFORM)
        )
    return 1 - distance / total


def compute_best_similarity(query, target):
    return max(
        compute_similarity(query, oriented, offset)
        for oriented in (target, target[::-1, ::-1])
        for offset in range(1 - len(target), len(query))
    )


def compute_areas(positives, negatives, weights=None):
    """Return the AUROC and the average precision, with a weight for each item."""
    if weights is None:
        weights = np.ones(len(positives) + len(negatives))
    positive_weights, negative_weights = np.split(weights, [len(positives)])
    wins = (positives[:, None] > negatives) + (positives[:, None] == negatives) / 2
    auroc = positive_weights @ wins @ negative_weights / negative_weights.sum()
    true_positives = (positives >= positives[:, None]) @ positive_weights
    false_positives = (negatives >= positives[:, None]) @ negative_weights
    auprc = positive_weights @ (true_positives / (true_positives + false_positives))
    return np.array([auroc, auprc]) / positive_weights.sum()


def compute_influences(positives, negatives):
    """Return by item and area the terms of the infinitesimal jackknife, by finite differences."""
    areas = compute_areas(positives, negatives)
    influences = []
    for unit in np.eye(len(positives) + len(negatives)):
        influences.append((compute_areas(positives, negatives, 1 + 1e-6 * unit) - areas) / 1e-6)
    return np.concatenate(
        [
            (rows - rows.mean(axis=0)) * np.sqrt(len(rows) / (len(rows) - 1))
            for rows in np.split(np.array(influences), [len(positives)])
        ]
    )
