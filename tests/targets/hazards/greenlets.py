# SPDX-License-Identifier: MIT
"""For each line of input, greenlets yield inside as many calls of PyNumber_Invert."""

import sys

import greenlet


class Yields:
    def __init__(self, number):
        self.number = number

    def __invert__(self):
        greenlet.getcurrent().parent.switch()
        return self.number


def work(count):
    return sum(~Yields(number) for number in range(count))


print("ready", flush=True)
for line in sys.stdin:
    count = int(line)
    workers = [greenlet.greenlet(lambda: work(count)) for _ in range(4)]
    for _ in range(count + 1):
        results = [worker.switch() for worker in workers]
    assert results == [sum(range(count))] * 4
    print("done", flush=True)
