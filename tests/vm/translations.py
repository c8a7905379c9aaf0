"""Guards a guest against stale translations.

QEMU discards a translation just before the store that outdates it, and another CPU can make it
anew in between. The kernel makes such stores when it patches its own code, as attaching BPF does.

On x86 the int3 that it puts there for a moment then stays, and every CPU that comes by traps on it
for ever. A flush of all translations changes nothing in the guest, so a kernel that really hangs
goes on hanging.

On arm64 the old instruction stays, so a tracepoint never fires and nothing shows from outside.
There the tracepoints are turned on while the kernel has one CPU, and attaching patches nothing.
"""
import collections
import contextlib
import pathlib
import re
import socket
import time

LOOKS, PAUSE = 12, 0.25  # stuck for 3 s, which is well before the kernel's watchdogs bark
STACK_REACH = 1024
INTERRUPTS_ON = 0x200
CPU = re.compile(r"[ER]SP=(\w+).*?[ER]FL=(\w+).*?HLT=(\d)", re.S)
# Not the system calls' tracepoints, which would slow every workload.
TRACEPOINTS = ["ipi:*", "irq:*", "csd:*", "hrtimer_expire_entry", "hrtimer_expire_exit",
               "sched_switch", "sched_waking", "sched_wake_idle_without_ipi", "sched_process_fork",
               "sched_process_exec", "sched_process_exit", "sched_process_free", "cpuhp_exit",
               "cgroup_rmdir", "sched_wakeup", "sched_wakeup_new", "sched_migrate_task",
               "workqueue_execute_start", "workqueue_execute_end", "lock:contention_begin",
               "lock:contention_end", "block_bio_queue", "block_bio_complete", "block_rq_issue",
               "block_rq_complete", "writeback_dirty_folio", "sock:*", "tcp_rcv_space_adjust",
               "tcp_retransmit_skb", "io_uring_complete", "vmscan:*", "mm_compaction_begin",
               "mm_compaction_end", "mark_victim", "mm_page_alloc", "mm_page_free", "migrate:*"]


def kernel_options(arch: str) -> str:
    return f"trace_event={','.join(TRACEPOINTS)}" if arch == "arm64" else ""


def qemu_options(folder: pathlib.Path) -> list[str]:
    return ["-monitor", f"unix:{folder}/monitor,server=on,wait=off",
            "-gdb", f"unix:{folder}/debugger,server=on,wait=off"]


def connect(path: pathlib.Path) -> socket.socket:
    port = socket.socket(socket.AF_UNIX)
    port.connect(str(path))
    return port


def ask(port: socket.socket, question: str, end: str) -> str:
    port.sendall(question.encode())
    answer = ""
    while not re.search(end, answer):
        if not (data := port.recv(65536)):
            raise ConnectionResetError
        answer += data.decode()
    return answer


def flush(folder: pathlib.Path, cpu: int) -> None:
    """No command does it, but the end of a debugger's single step does."""
    with connect(folder / "debugger") as debugger:
        for command, end in ((f"vCont;s:{cpu + 1:x};c", r"\$T.*#.."), ("D", r"\$OK#..")):
            ask(debugger, f"+${command}#{sum(command.encode()) % 256:02x}", end)


def watch(folder: pathlib.Path) -> None:
    """Until QEMU ends. A CPU is stuck if it keeps running on one spot of stack, interrupts off."""
    stacks: dict[int, list[int]] = collections.defaultdict(list)
    while not (folder / "debugger").exists() or not (folder / "monitor").exists():
        time.sleep(PAUSE)
    time.sleep(PAUSE)
    with contextlib.suppress(OSError), connect(folder / "monitor") as monitor:
        ask(monitor, "", r"\(qemu\) $")
        while True:
            time.sleep(PAUSE)
            registers = ask(monitor, "info registers -a\n", r"\(qemu\) $")
            for cpu, (stack, flags, halted) in enumerate(CPU.findall(registers)):
                seen = stacks[cpu] = [*stacks[cpu][1 - LOOKS:], int(stack, 16)]
                if int(flags, 16) & INTERRUPTS_ON or halted == "1":
                    seen.clear()
                elif len(seen) == LOOKS and max(seen) - min(seen) < STACK_REACH:
                    flush(folder, cpu)
                    stacks.clear()
                    break
