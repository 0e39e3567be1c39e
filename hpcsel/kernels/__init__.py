"""The numba decorators and their cache, SIMD lanes, vector maths, random streams, sampling."""
