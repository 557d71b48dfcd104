"""The evaluation. docs/performance.md has its method, and the format of a task."""
