"""Building it on other distributions, as far as those can be had here."""
import os
import re
import shutil
import subprocess

import pytest

from debian import bootstrapped
from frames import check_sums, samples, tasks
from machines import BUILD, VERSION, Host
from stacks import conda

pytestmark = pytest.mark.packages


@pytest.fixture(scope="module")
def tarball():
    subprocess.run(["make", "-s", "-C", BUILD, "dist"], check=True)
    return BUILD / f"sampletop-{VERSION}.tar.gz"


def test_debian_13_builds_it_with_no_warning_and_runs_every_instrument(host, tarball):
    """./run installs what it needs there, through this machine's settings for apt."""
    tree = bootstrapped("trixie", host.arch)
    result = host.run(f"""
        cat >enter <<'END'
            set -e; mount -t tmpfs none {tree}/tmp; mkdir {tree}/tmp/source
            tar xf {tarball} -C {tree}/tmp/source --strip-components 1
            cp {BUILD}/tests/workloads/load {tree}/tmp
            apt-config dump | grep -i '^Acquire::http' >{tree}/etc/apt/apt.conf.d/50outside || true
            cp /etc/hosts /etc/resolv.conf {tree}/etc
            for each in proc sys dev; do mount --rbind /$each {tree}/$each; done
            exec chroot {tree} sh -ec '
                cd /tmp/source; echo enable_werror=yes >/tmp/site; export CONFIG_SITE=/tmp/site
                ./run --record /tmp/file -d 0.5 -g --waits --noise --span syscall:getuid \\
                    --budget 5 -- sh -c "/tmp/load calls 1 9 1000; /tmp/load descend 1 2 2" >&2
                cat /tmp/file
                grep "^WERROR = " build/release/Makefile; cat /etc/debian_version'
END
        unshare -m sh enter""", timeout=1500)
    assert result.status == 0, result.err[-4000:]
    usual = host.run("sampletop -J -n 1 -d 0.1").header["features"]
    check_sums(result.frames)
    assert re.search(r"^WERROR = -Werror\n13\.", result.out, re.M)
    assert ({name: each["state"] for name, each in result.header["features"].items()}
            == {name: each["state"] for name, each in usual.items()})
    assert samples(tasks(result.frames, comm="descend"), "user") > 0
    (summary,) = result.of_type("summary")
    assert summary["stacks"]["whole"] > 0 and summary["spans"][0]["count"] >= 1000
    assert summary["wall"]["blocked"] > 0 and any(frame["noise"] for frame in result.frames)


def test_it_compiles_and_links_against_the_c_library_of_rhel_9(tarball, tmp_path):
    """That is glibc 2.34, with the headers of Linux 5.14. The other libraries are Debian's."""
    name = {"amd64": "64", "arm64": "aarch64"}[Host.arch]
    machine = os.uname().machine
    sysroot = conda("glibc-2.34", f"sysroot_linux-{name}=2.34") / (
        f"{machine}-conda-linux-gnu/sysroot")
    result = Host().run(f"""
        set -e; tar xf {tarball} --strip-components 1
        old="{sysroot}/usr/lib64"
        ./configure CFLAGS=-O0 CC="gcc --sysroot={sysroot} -B$old" \\
            CPPFLAGS="-idirafter /usr/include" \\
            LDFLAGS="-L$old -L/usr/lib/{machine}-linux-gnu -Wl,--allow-shlib-undefined" >&2
        make -j$(nproc) sampletop WERROR=-Werror=implicit-function-declaration >&2
        readelf -W --dyn-syms sampletop; ./sampletop -V""", tmp_path, timeout=900)
    assert result.status == 0, result.err[-4000:]
    assert max(map(int, re.findall(r"@GLIBC_2\.(\d+)", result.out))) == 34
    assert result.out.endswith(f"\nsampletop {VERSION}\n")


def test_ubuntu_gets_the_tools_of_a_kernel_and_their_bpftool(host, tarball, tmp_path):
    """Ubuntu's files are imitated: a wrapper that fails, and the tools of another kernel."""
    (tmp_path / "bin").mkdir()
    for name, script in {"bpftool": "echo 'WARNING: bpftool not found for kernel' >&2; exit 2",
                         "apt-get": f'echo "$@" >>{tmp_path}/asked'}.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    tools = tmp_path / "lib/linux-tools/6.8.0-31-generic"
    tools.mkdir(parents=True)
    shutil.copy(shutil.which("bpftool", path="/usr/sbin:/usr/bin"), tools)
    (tmp_path / "os-release").write_text("ID=ubuntu\nID_LIKE=debian\n")
    result = host.run(f"""
        tar xf {tarball} --strip-components 1; PATH=$PWD/bin:$PATH
        ./configure 2>&1 | grep 'bpftool (Debian'
        unshare -m sh -ec '
            mount -o bind os-release /etc/os-release; scripts/need build
            mount -t overlay -o lowerdir=$PWD/lib:/usr/lib none /usr/lib
            ./configure >&2; make skeletons/span_counts.skel.h >&2; grep "^BPFTOOL = " Makefile'
        """, tmp_path)
    assert result.status == 0, result.err[-4000:]
    assert result.out.splitlines() == [
        "  bpftool (Debian package: bpftool; on Ubuntu, linux-tools-generic)",
        "BPFTOOL = /usr/lib/linux-tools/6.8.0-31-generic/bpftool"]
    assert (tmp_path / "asked").read_text().endswith(" install linux-tools-generic\n")
