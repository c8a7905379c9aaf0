"""--io's disks and files, against /proc/diskstats, fio and loads that count their own bytes."""
import re

import pytest

from resources import DISK, MB, check_file_sums, moved, rows, skipped_runs, summed, watched
from stacks import check_stack_sums, stacks, total

BLOCK = 4096
OLD_AND_NEW = ("6.1-amd64", "6.12-arm64", "newest-amd64")


def place_of(result):
    place = result.having("folder")[0]
    return place["disk"], place["folder"]


def check_moved(machine, result, wanted, **fields):
    """Only what is counted as unseen may be missing, and only where a kernel can skip our hooks.

    The tester's own may run no BPF in an interrupt that comes while certain tasks are on the CPU.
    """
    disks = {row["disk"] for row in rows(result.frames, "files", **fields)}
    unseen = moved(result.frames, kind="unseen", disk=min(disks, default=place_of(result)[0]))
    if machine.emulated and not skipped_runs(machine, result):
        assert unseen == (0, 0)
    assert 2 * sum(unseen) < sum(moved(result.frames, "disks"))
    for found, truth, missed in zip(moved(result.frames, **fields), wanted, unseen):
        assert truth - missed <= found <= truth, fields


def check_against_diskstats(result, disk):
    before, after = result.having("read_sectors")
    assert moved(result.frames, "disks", name=disk) == tuple(
        512 * (after[key] - before[key]) for key in ("read_sectors", "written_sectors"))
    check_file_sums(result.frames)


def test_each_way_to_a_file_has_its_bytes_and_the_rows_sum_to_diskstats(machine):
    """Each load is gone within the frame, and the buffered writes reach the disk after that."""
    ways = [("write", "buffered", 4, 0), ("direct-write", "direct", 3, 0),
            ("direct", "direct", 2, 0), ("direct-ring", "direct", 1, 0),
            ("write-deleted-sync", "gone", 5, 0), ("write", "shared", 2, 0),
            ("write", "shared", 3, 2), ("cold", "old", 6, 0), ("", "old", 6, 0),
            ("cold-mapped", "mapped", 2, 0), ("mapped-write", "mapped", 2, 0)]
    result = machine.run(DISK + """make_filesystem
        load file - 0 6 write m/old >/dev/null; load file - 0 2 write m/mapped >/dev/null
        sync -f m; diskstats
        """ + watched("--io -d 100", "".join(
        f"load file - 0 {size} '{how}' m/{name} {start}\n" for how, name, size, start in ways)
        + "sync -f m") + "diskstats")
    disk, folder = place_of(result)
    for (how, name, size, _), truth in zip(ways, result.having("cpu_seconds"), strict=True):
        wanted = (0, size * MB) if "write" in how else (size * MB * bool(how), 0)
        check_moved(machine, result, wanted, pid=truth["pid"], comm="file", path=f"{folder}/{name}")
    assert all(row.get("deleted") for row in rows(result.frames, "files", path=f"{folder}/gone"))
    assert rows(result.frames, "files", disk=disk, kind="metadata", path=None)
    assert machine.emulated or rows(result.frames, "files", disk=disk, kind="journal")
    check_against_diskstats(result, disk)
    (summary,) = result.of_type("summary")
    assert moved([summary], path=f"{folder}/shared") == moved(result.frames,
                                                              path=f"{folder}/shared")
    assert all(row["followed"] for row in summary["files"])


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["psync", "libaio", "io_uring"])
def test_bytes_requests_and_latency_are_those_of_fio(host, engine):
    result = host.run(DISK + "make_filesystem; load file - 0 32 write-sync m/data >/dev/null\n"
                      + watched("--io -d 0.2", f"""fio --name job --filename m/data --direct 1 \\
            --rw randrw --bs 4k --size 32M --ioengine {engine} --iodepth 1 --thread \\
            --output-format json --output fio.json""") + "tr -d '\\n' <fio.json")
    (job,) = result.having("jobs")[0]["jobs"]
    disk, folder = place_of(result)
    own = {"path": f"{folder}/data", "comm": "fio"}
    check_moved(host, result, (job["read"]["io_bytes"], job["write"]["io_bytes"]), **own)
    assert sum(moved(result.frames, **own)) == pytest.approx(32 * MB, rel=0.01)
    assert summed(result.frames, "files", "count", **own) * BLOCK == sum(
        moved(result.frames, **own))
    # fio's time has the system call in it too.
    assert 0 < summed(result.frames, "files", "ns", **own) < sum(
        job[way]["lat_ns"]["mean"] * job[way]["total_ios"] for way in ("read", "write"))
    for row in rows(result.frames, "disks", name=disk):
        assert row["ns"]["count"] == row["queue_ns"]["count"] == row["device_ns"]["count"]
        assert row["ns"]["count"] == row["count"]
        assert row["ns"]["sum"] == row["queue_ns"]["sum"] + row["device_ns"]["sum"]
    check_file_sums(result.frames)


@pytest.mark.slow
def test_a_disk_is_busy_for_the_time_of_requests_that_come_one_by_one(host):
    """They keep step with a timer, which misleads the kernel's own count."""
    result = host.run(DISK + "export device\n" + watched("--io -d 100", """fio --name job \\
        --filename $device --direct 1 --rw randread --bs 4k --rate_iops 1000 --number_ios 2000 \\
        --output /dev/null"""))
    (disk,) = rows(result.frames, "disks", name=place_of(result)[0])
    # The first request is not known to overlap no other.
    assert disk["device_ns"]["sum"] - disk["device_ns"]["max"] <= disk["busy_ns"]
    assert disk["busy_ns"] <= disk["ns"]["sum"] or rows(result.frames, "files", kind="unseen")


@pytest.mark.only(*OLD_AND_NEW)
def test_a_stacked_device_is_counted_once_and_keeps_its_files(guest):
    result = guest.run(DISK + """load stack-disk - 0 $device; undo='load stack-disk - 0'
        make_filesystem /dev/dm-0; diskstats
        """ + watched("--io", """load file - 0 3 direct-write m/direct
            load file - 0 4 write m/buffered; load file - 0 4 cold m/buffered; sync""")
        + "diskstats")
    disk, folder = place_of(result)
    assert {row["name"] for row in rows(result.frames, "disks")} == {disk}
    check_moved(guest, result, (0, 3 * MB), comm="file", path=f"{folder}/direct")
    check_moved(guest, result, (4 * MB, 4 * MB), comm="file", path=f"{folder}/buffered")
    check_against_diskstats(result, disk)


@pytest.mark.only(*OLD_AND_NEW)
def test_a_raw_disk_and_one_that_takes_bios_have_their_bytes(guest):
    result = guest.run(DISK + """echo 16M >/sys/block/zram0/disksize
        undo='echo 1 >/sys/block/zram0/reset'; diskstats zram0
        """ + watched("--io", """load file - 0 2 direct-write /dev/zram0
            load file - 0 1 direct-ring /dev/zram0""") + "diskstats zram0")
    check_moved(guest, result, (MB, 2 * MB), comm="file", path="/dev/zram0")
    check_against_diskstats(result, "zram0")


@pytest.mark.slow
def test_paths_are_those_that_a_container_has(machine):
    """Its faults have no descriptor to go by. An overlay's have the path of the layer."""
    result = machine.run(DISK + """make_filesystem; mkdir m/volume m/lower m/upper m/work data root
        """ + watched("--io", """unshare -m sh -c '
            mount --bind m/volume data
            mount -t overlay -o lowerdir=m/lower,upperdir=m/upper,workdir=m/work none root
            umount -l m
            load file - 0 1 write-sync data/a; load file - 0 1 cold-mapped data/a
            load file - 0 2 write-sync root/b; load file - 0 3 direct-write root/c'"""))
    here = place_of(result)[1].removesuffix("/m")
    check_moved(machine, result, (MB, MB), comm="file", path=f"{here}/data/a")
    check_moved(machine, result, (0, 2 * MB), comm="file", path=f"{here}/root/b")
    check_moved(machine, result, (0, 3 * MB), comm="file", path=f"{here}/root/c")


@pytest.mark.slow
def test_100000_files_in_a_frame_go_to_a_counted_rest_and_the_heaviest_stays(host):
    result = host.run("SIZE=1G OPTIONS='-N 110000'" + DISK + "make_filesystem; diskstats\n"
                      + watched("--io -d 100", "cd m; load many-files - 0 100000") + "diskstats")
    disk, folder = place_of(result)
    (frame,) = result.frames
    assert moved([frame], path=f"{folder}/heavy") == (0, result.truth["heavy_bytes"])
    assert len(frame["files"]) == 2048 and frame["files_rest"] > 0.9 * 100000 * BLOCK
    check_against_diskstats(result, disk)


@pytest.mark.slow
def test_short_frames_lose_nothing_between_them(host):
    result = host.run(DISK + """make_filesystem; diskstats
        start --io -d 0.1 -p $$ --children; more 2
        load file - 1 2 direct-write m/a; sync -f m; more 2; stop; diskstats""")
    check_against_diskstats(result, place_of(result)[0])


@pytest.mark.slow
def test_a_wait_for_the_disk_names_its_file_and_who_else_loaded_it(machine):
    result = machine.run(DISK + """make_filesystem; load file - 0 1 write-sync m/small >/dev/null
        """ + watched("--io --waits -d 100", """load file - 2 16 direct-write m/big &
            load small-reads - 1.5 m/small; wait"""))
    disk, folder = place_of(result)
    victim, rival = result.having("calls")[0], result.having("bytes")[0]
    wait = max(rows(result.frames, "waits", tid=victim["pid"], kind="disk"), key=lambda w: w["ns"])
    assert (wait["on"], wait["file"], wait["disk"]) == ("pread64", f"{folder}/small", disk)
    assert (wait["rival"]["pid"], wait["rival"]["path"]) == (rival["pid"], f"{folder}/big")
    assert wait["rival"]["pct"] == pytest.approx(
        100 * sum(moved(result.frames, pid=rival["pid"], kind="file"))
        / sum(moved(result.frames, "disks", name=disk)), abs=0.01)


@pytest.mark.slow
def test_the_stacks_of_the_disks_have_the_code_and_its_bytes(machine):
    result = machine.run(DISK + "make_filesystem\n" + watched("--stacks-of disk -d 100", """
        load file - 0 4 write-sync m/a; load file - 0 3 direct-write m/b
        load file - 0 4 cold m/a"""))
    for truth, function in zip(result.having("bytes"), ("write_chunks",) * 2 + ("read_chunks",)):
        own = [s for s in stacks(result.frames, pid=truth["pid"]) if function in s.user]
        # The filesystem's bitmaps and inodes are read and dirtied in the same calls.
        assert truth["bytes"] <= total(own) <= truth["bytes"] + 16 * BLOCK
    check_stack_sums(result.frames)


@pytest.mark.slow
def test_a_kernel_without_the_disks_hooks_still_has_the_network(host):
    result = host.run("""export SAMPLETOP_HIDE_HOOKS=block_bio_queue
        """ + watched("--io", "load transfer - 0 40 send 127.0.0.1"))
    assert re.search("no hook on block_bio_queue", result.header["features"]["files"]["why"])
    assert all(frame["disks"] is None and frame["files"] is None for frame in result.frames)
    assert summed(result.frames, "connections", "sent_bytes", comm="transfer") == 40 << 10
