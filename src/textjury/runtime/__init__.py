"""What every layer stands on: errors, limits, compiled kernels, threads and safe writes."""
