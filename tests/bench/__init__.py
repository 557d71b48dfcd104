"""The benchmarks. docs/performance.md has their method."""
