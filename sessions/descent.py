"""The objective of descent.toml: fits a line by gradient descent, and prints its error."""

import argparse
import math
import random

STEPS = 60

parser = argparse.ArgumentParser()
parser.add_argument("--rate", type=float)
parser.add_argument("--momentum", type=float)
parser.add_argument("--schedule")
options = parser.parse_args()

noise = random.Random(0)
points = [(x / 50, 3 * x / 50 - 2 + noise.gauss(0, 0.1)) for x in range(100)]
slope = offset = slope_speed = offset_speed = 0.0
for step in range(STEPS):
    misses = [(x, slope * x + offset - y) for x, y in points]
    rate = options.rate
    if options.schedule == "cosine":
        rate *= (1 + math.cos(math.pi * step / STEPS)) / 2
    slope_speed = options.momentum * slope_speed + sum(x * m for x, m in misses) / len(points)
    offset_speed = options.momentum * offset_speed + sum(m for _, m in misses) / len(points)
    slope, offset = slope - rate * slope_speed, offset - rate * offset_speed

print(f"slope {slope:.3f}, offset {offset:.3f}")
print("RMSE:", math.sqrt(sum((slope * x + offset - y) ** 2 for x, y in points) / len(points)))
