"""Benchmarks, run by `./dev bench`. Each suite is a package beside the modules that suites share."""
