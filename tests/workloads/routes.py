"""Takes known routes through Python, and prints the CPU seconds of each.

routes.py SECONDS [LIBRARY]: the library has churn(), which one route calls.
"""
import asyncio
import json
import sys
import threading
import time

SECONDS = float(sys.argv[1])
spent = {}


def burn(route, shares):
    began = time.thread_time()
    while time.thread_time() < began + shares * SECONDS:
        total = 0
        for number in range(2000): total += number * number  # noqa: E701 the hot line
    spent[route] = time.thread_time() - began


class Ledger:
    def __init__(self):
        burn("method", 2)  # in a method


def numbers():
    burn("generator", 1)
    yield 1


async def serve():
    await asyncio.sleep(0)
    burn("coroutine", 1)


def größe_函数(_):
    burn("callback", 1)


def work():
    burn("thread", 1)


def extend():
    import ctypes
    began = time.thread_time()
    ctypes.CDLL(sys.argv[2]).churn(int(1e6 * (time.process_time() + SECONDS)))  # into C
    spent["extension"] = time.thread_time() - began


def main():
    Ledger()
    sum(numbers())
    asyncio.run(serve())
    sorted([1], key=größe_函数)
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    if sys.argv[2:]:
        extend()
    print(json.dumps({"seconds": spent}))


main()
