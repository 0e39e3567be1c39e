"""A user's own problems and features, for own.toml and constrained.toml."""

import numpy as np

_TIMES = np.linspace(0, 4, 40)
_MEASURED = 2 * np.exp(-0.7 * _TIMES) * np.cos(5 * _TIMES)


def misfit(x):
    """How badly a damped oscillation (amplitude, decay, frequency) fits the measurements."""
    amplitude, decay, frequency = x
    model = amplitude * np.exp(-decay * _TIMES) * np.cos(frequency * _TIMES)
    return np.mean((model - _MEASURED) ** 2)


def harvest(X):
    """To be maximised. It takes all the points of a generation at once, which is much faster."""
    return np.sum(np.sin(3 * X) * np.exp(-0.1 * X**2), axis=1)


def shape(X, y):
    """Two more features of a sample."""
    distances = np.linalg.norm(X - X[np.argmin(y)], axis=1)
    return {
        "shape.skew": np.mean(y) - np.median(y),
        "shape.funnel": np.corrcoef(distances, y)[0, 1],
    }


def can(x):
    """Light against strong, no taller than twice its width, and holding exactly one litre."""
    radius, height, wall = x
    objectives = [wall * radius * (radius + height), -wall / radius]
    return objectives, [height - 4 * radius], [np.pi * radius**2 * height - 1]
