"""What the tests of disk, network and memory share: a disk and a network of their own, and sums."""

# A script that begins with DISK has a disk $disk of its own. make_filesystem mounts it on m.
DISK = """
for list in disk filesystems; do
    for module in $(cat /modules/$list 2>&-); do insmod /modules/$module.ko 2>&-; done
done
here=$(pwd -P); mkdir m; truncate -s ${SIZE:-200M} image
device=$(losetup -f); losetup $device image || exit; disk=${device#/dev/}
trap 'cd $here; umount m 2>&-; eval "$undo"; losetup -d $device' EXIT
make_filesystem() {
    kind="-t ext4 -E lazy_itable_init=0,lazy_journal_init=0"; [ -d /modules ] && kind=
    mke2fs -b 4096 $kind $OPTIONS ${1:-$device} >/dev/null 2>&1
    # Else a thread of ext4 reads its bitmaps at some time within the next seconds.
    mount -t ext4 -o no_prefetch_block_bitmaps ${1:-$device} m && sync -f m || exit
}
diskstats() {
    awk -v disk=${1:-$disk} '$3 == disk {
        print "{\\"read_sectors\\":" $6 ",\\"written_sectors\\":" $10 "}" }' /proc/diskstats
}
echo "{\\"disk\\":\\"$disk\\",\\"folder\\":\\"$here/m\\"}"
"""

MB = 1 << 20


def watched(options, script):
    """Runs a script as the COMMAND, and prints the recording."""
    return f"""cat >command <<'END OF COMMAND'\n{script}\nEND OF COMMAND
        sampletop -q --record recording --summary summary {options} -- sh command || exit
        cat recording\n"""


def in_own_network(script):
    return f"""cat >inner <<'END OF INNER'\nip link set lo up\n{script}\nEND OF INNER
        unshare -n sh inner"""


def rows(holders, of, **fields):
    return [row for holder in holders for row in holder[of]
            if all(row.get(name) == value for name, value in fields.items())]


def summed(holders, of, key, **fields):
    return sum(row[key] for row in rows(holders, of, **fields))


def moved(holders, of="files", **fields):
    """The bytes that were read and written."""
    return tuple(summed(holders, of, key, **fields) for key in ("read_bytes", "write_bytes"))


def check_file_sums(frames):
    for frame in frames:
        assert sum(moved([frame])) + frame["files_rest"] == sum(moved([frame], "disks"))


def skipped_runs(machine, result):
    """From Linux 7.0 a hook can be preempted, and the kernel then skips other tasks' runs of it.

    Each of those is one event that may be missing. On the other machines none may be.
    """
    is_preempted = machine.name == "newest-amd64"
    return is_preempted * sum(frame["loss"]["recursion"] for frame in result.frames)
