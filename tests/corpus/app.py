"""Small Python programs for the corpus. Each is a function, run through a link of its name."""
import fcntl
import os
import socket
import sys
import threading
import time

kept = []


def price_order(items=20000):
    total = 0
    for item in range(items):
        total += item * item % 7
    return total


def pricer():
    while True:
        price_order()


def api():
    """A light service, which works for a few hundredths of its time."""
    while True:
        price_order(200)
        time.sleep(0.02)


def threaded():
    threading.Thread(target=pricer).start()
    pricer()


def pool():
    for _ in range(8):
        threading.Thread(target=threading.Event().wait).start()
    api()


def remember():
    kept.append(b"x" * 300000)


def cache():
    while True:
        remember()
        time.sleep(0.1)


def orders():
    with open("ledger.lock", "w") as lock:
        while True:
            fcntl.flock(lock, fcntl.LOCK_EX)
            fcntl.flock(lock, fcntl.LOCK_UN)
            time.sleep(0.02)


def compactor():
    """With the lock, it writes to the file that is named, or else computes."""
    with open("ledger.lock", "w") as lock:
        log = sys.argv[1:] and os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_SYNC)
        while True:
            fcntl.flock(lock, fcntl.LOCK_EX)
            for _ in range(3):
                os.pwrite(log, b"x" * 65536, 0) if log else price_order(5000)
            fcntl.flock(lock, fcntl.LOCK_UN)
            time.sleep(0.02)


def backend():
    """It accepts five connections a second, with a backlog of 2."""
    server = socket.create_server(("127.0.0.1", 8080), backlog=2)
    while True:
        server.accept()[0].close()
        time.sleep(0.2)


def visitors():
    for _ in range(100000):
        visitor = socket.socket()
        visitor.setblocking(False)
        visitor.connect_ex(("127.0.0.1", 8080))
        kept[:] = [*kept[-100:], visitor]
        time.sleep(0.03)


def sorter():
    """It goes through so many MB over and over."""
    pages = bytearray(int(sys.argv[1]) << 20)
    while True:
        for place in range(0, len(pages), 4096):
            pages[place] = 1


globals()[open("/proc/self/comm").read().strip()]()
