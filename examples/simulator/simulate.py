"""A simulator: how badly a car's body shakes after a bump, given its suspension.

    python simulate.py road.csv STIFFNESS DAMPING

It integrates the quarter-car model, two masses on two springs, by the Runge-Kutta method. Like
many simulators, it writes a file into its working folder and prints more than the result.
"""

import bisect
import csv
import math
import sys
from pathlib import Path

BODY, WHEEL, TYRE = 300.0, 40.0, 180_000.0  # kg, kg and N/m
STEP, STEPS = 0.002, 1000  # seconds

road_file, stiffness, damping = Path(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3])
rows = list(csv.reader(road_file.read_text().splitlines()))[1:]
times, heights = zip(*((float(t), float(h)) for t, h in rows), strict=True)


def road(t):
    i = min(bisect.bisect(times, t), len(times) - 1)
    share = (t - times[i - 1]) / (times[i] - times[i - 1])
    return heights[i - 1] + share * (heights[i] - heights[i - 1])


def rates(t, state):
    body, body_speed, wheel, wheel_speed = state
    force = stiffness * (wheel - body) + damping * (wheel_speed - body_speed)
    return body_speed, force / BODY, wheel_speed, (TYRE * (road(t) - wheel) - force) / WHEEL


def moved(state, slope, seconds):
    return [value + seconds * rate for value, rate in zip(state, slope, strict=True)]


state, shaking, travel = [0.0] * 4, 0.0, 0.0
with Path("trajectory.csv").open("w") as trajectory:
    for t in (STEP * step for step in range(STEPS)):
        k1 = rates(t, state)
        k2 = rates(t + STEP / 2, moved(state, k1, STEP / 2))
        k3 = rates(t + STEP / 2, moved(state, k2, STEP / 2))
        k4 = rates(t + STEP, moved(state, k3, STEP))
        for slope, weight in (k1, 1), (k2, 2), (k3, 2), (k4, 1):
            state = moved(state, slope, STEP * weight / 6)
        shaking += k1[1] ** 2 / STEPS
        travel += (state[0] - state[2]) ** 2 / STEPS
        print(t, state[0], file=trajectory)

print(f"{STEPS} steps; the suspension moves by {1000 * math.sqrt(travel):.1f} mm on average")
print(math.sqrt(shaking) + 100 * math.sqrt(travel))
