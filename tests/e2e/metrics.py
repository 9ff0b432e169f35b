"""Reads a daemon's metrics."""

import re


def samples(daemon):
    """The name, labels and value of each."""
    lines = re.findall(r"^(\w+)(?:\{(.*)\})? (\S+)$", daemon.probe("/metrics")[1], re.MULTILINE)
    return [(name, dict(re.findall(r'(\w+)="([^"]*)"', labels)), float(value)) for name, labels, value in lines]


def sample(daemon, name, **labels):
    """The sum of the samples that have these labels, or None if there are none."""
    values = [value for found, has, value in samples(daemon) if found == name and labels.items() <= has.items()]
    return sum(values) if values else None
