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


def logger():
    """It writes a line through to the file that is named, ten times a second."""
    log = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_DSYNC)
    while True:
        os.pwrite(log, b"x" * 100, 0)
        time.sleep(0.1)


def filler():
    """It gives redis 3 MB of new keys a second."""
    server = socket.create_connection(("127.0.0.1", 6379))
    for key in range(10 ** 6):
        server.sendall(b"SETRANGE %d 300000 x\r\n" % key + b"BITOP NOT %d %d\r\n" % (key, key))
        server.recv(100)
        time.sleep(0.1)


def spawner():
    while True:
        os.waitpid(os.posix_spawn("/bin/true", ["true"], {}), 0)


def reader():
    """It reads the file that is named over and over."""
    with open(sys.argv[1], "rb", buffering=0) as table:
        while True:
            table.read(1 << 18) or table.seek(0)


def clerk():
    """A server that takes the lock for each request."""
    client = socket.create_server(("127.0.0.1", 8081)).accept()[0]
    with open("ledger.lock", "w") as lock:
        while client.recv(1):
            fcntl.flock(lock, fcntl.LOCK_EX)
            fcntl.flock(lock, fcntl.LOCK_UN)
            client.send(b"x")


def caller():
    server = socket.create_connection(("127.0.0.1", 8081))
    while True:
        server.send(b"x")
        server.recv(1)
        time.sleep(0.02)


def batcher():
    """It takes 20 MB and gives them back in a little under a second, so each frame sees more."""
    while True:
        part = time.monotonic() / 0.9 % 1
        del kept[int(20 * part):]
        kept.extend(b"x" * (1 << 20) for _ in range(len(kept), int(20 * part)))
        time.sleep(0.05)


globals()[open("/proc/self/comm").read().strip()]()
