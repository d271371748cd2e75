"""What the benchmark scripts share: their flags, child processes, pairs, medians and tables."""
