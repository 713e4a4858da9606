import numpy as np
import pytest

from fastscan.kernels.weighted_counts import run_expectation_step


def test_expectation_step_equals_bayes_rule():
    component_count, site_count, width = 2, 30, 3
    generator = np.random.default_rng(0)
    kmers = generator.integers(0, 4, (site_count, width), np.uint8)
    weights = generator.random(site_count)
    parents = np.array([[0, 0, 1], [2, 1, 2]])
    tables = generator.random((component_count, width, 4, 4))

    def get_cells(component, site):
        return component, range(width), kmers[site, parents[component]], kmers[site]

    joint = np.empty((component_count, site_count))
    for component, site in np.ndindex(joint.shape):
        joint[component, site] = tables[get_cells(component, site)].prod()
    expected_responsibilities = joint / joint.sum(axis=0) * weights
    expected_counts = np.zeros_like(tables)
    for component, site in np.ndindex(joint.shape):
        expected_counts[get_cells(component, site)] += expected_responsibilities[component, site]

    log_probabilities = np.log(tables).reshape(component_count, -1)
    responsibilities = np.empty_like(joint)
    counts = np.zeros_like(log_probabilities)
    log_likelihood = run_expectation_step(
        kmers, weights, parents, log_probabilities, responsibilities, counts
    )
    assert log_likelihood == pytest.approx(weights @ np.log(joint.sum(axis=0)))
    assert responsibilities == pytest.approx(expected_responsibilities)
    assert counts.ravel() == pytest.approx(expected_counts.ravel())
