# SPDX-License-Identifier: MIT
"""Uses much of the interpreter: the compiler, generators, exceptions and threads."""

import _thread
import itertools
import math
import sys
import time


class Account:
    def __init__(self, name):
        self.name, self.entries = name, []

    def __repr__(self):
        return f"{self.name:>8}: {math.fsum(self.entries):.3f}"


def primes():
    found = []
    for number in itertools.count(2):
        if all(number % prime for prime in found):
            found.append(number)
            yield number


def tour(turn, finished):
    accounts = {name: Account(name) for name in "ann bo çelik".split()}
    for name, prime in zip(itertools.cycle(accounts), itertools.islice(primes(), 40)):
        accounts[name].entries.append(math.sqrt(prime + turn))
    print(ascii(sorted(accounts.values(), key=repr)), 7**90 // (turn + 3))
    print(eval("{n % 5 for n in range(20)} - {1}"), "çé".encode("utf-8").hex())
    for text in "12", "twelve":
        try:
            print(int(text) / (turn % 2))
        except (ValueError, ZeroDivisionError) as error:
            print(type(error).__name__, error)
    finished.release()


lock = _thread.allocate_lock()
for number in range(int(sys.argv[1])):
    lock.acquire()
    _thread.start_new_thread(tour, (number, lock))
    with lock:
        while _thread._count():
            time.sleep(0.01)
