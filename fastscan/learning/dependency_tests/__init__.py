"""Statistical tests for dependence between the positions of aligned sites."""
