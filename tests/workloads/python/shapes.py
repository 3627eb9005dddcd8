"""Python programs whose profiles are known in advance: shapes.py SHAPE. Each prints a line once it is warm."""

import asyncio
import ctypes
import random
import sys
import threading
import time
import zlib

# A chain of thirty functions that differ in name.
for depth in range(1, 31):
    callee = f"descend{depth + 1}(leaf)" if depth < 30 else "leaf()"
    exec(f"def descend{depth}(leaf):\n    {callee}")

turns = 10_000


def hot():
    for _ in range(7 * turns):  # hot's line
        pass


def warm():
    for _ in range(2 * turns):
        pass


def cool():
    for _ in range(1 * turns):
        pass


def split():
    global turns
    turns = 5_000 + int(10_000 * random.random())  # or a round could keep step with the sampling timer
    for leaf in hot, warm, cool:
        descend1(leaf)  # noqa: F821


def long_nap():
    time.sleep(0.075)


def short_nap():
    time.sleep(0.025)


def waits():
    long_nap()
    short_nap()


def large():
    return [bytearray(30_000) for _ in range(7)]


def small():
    return [bytearray(10_000) for _ in range(9)]


def allocations():
    large()
    small()
    time.sleep(0.002)


class Shop:
    """
def not_a_scope():
    """

    class Till:
        @staticmethod
        def count(
            first,
            second
        ):
            def 数える():
                return sum(
                    first * second for _ in range(20_000))  # the generator's line

            return 数える()  # the caller's line

    def __init__(self):
        self.Till.count(1, 2)


def names():
    Shop()


def compare(first, second):
    zlib.compress(bytes(range(256)) * 200)
    return 0


def through_c():
    items = (ctypes.c_int * 8)()
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort(items, len(items), ctypes.sizeof(ctypes.c_int), callback)


def produce():
    for _ in range(20):
        cool()
        yield


def relay():
    yield from produce()


async def inner():
    await asyncio.sleep(0)
    for _ in relay():
        pass


async def outer():
    await inner()


def coroutines():
    asyncio.run(outer())


def recurse(depth):
    return recurse(depth - 1) if depth else warm()


def deep():
    recurse(200)


def mixed():
    for shape in names, through_c, coroutines, deep:
        shape()


def repeat(shape):
    while True:
        shape()


def parked():
    threading.Event().wait()


def main():
    shape = globals()[sys.argv[1]]
    # The main thread's state is then far down the interpreter's list.
    for target, arguments in [(repeat, (globals()[name],)) for name in sys.argv[2:]] + [(parked, ())] * 20:
        threading.Thread(target=target, args=arguments, daemon=True).start()
    for _ in range(20):
        shape()
    print("warm", flush=True)
    repeat(shape)


main()
