"""The kernels of the lab, and the initramfs that carries this checkout into them."""
import dataclasses
import lzma
import os
import pathlib
import re
import shutil

from debian import LabError, locked, quietly, unpacked

TOP = pathlib.Path(__file__).resolve().parents[2]


@dataclasses.dataclass
class Arch:
    triplet: str
    qemu: list[str]
    console: str
    kvm_modules: list[str]


ARCHES = {
    # With 5-level paging KASAN reports a fault at boot, and lockdep then stops. With "fast" string
    # instructions the guest copies and clears memory by the byte, which QEMU takes literally.
    "amd64": Arch("x86_64-linux-gnu",
                  ["qemu-system-x86_64", "-M", "q35",
                   "-cpu", "max,la57=off,erms=off,fsrm=off,fsrs=off,fzrm=off,fsrc=off"],
                  "ttyS0", ["kvm-amd"]),
    "arm64": Arch("aarch64-linux-gnu",
                  ["qemu-system-aarch64", "-M", "virt,gic-version=3,virtualization=on",
                   "-cpu", "cortex-a72"], "ttyAMA0", []),
}


@dataclasses.dataclass
class Kernel:
    package: str
    backports_of: str = ""  # the release whose backports have it, if Debian 12 has not
    options: str = ""  # for its command line
    config: str = ""  # if the package has only the source: a file of this folder to build it by


KERNELS = {
    "6.1-amd64": Kernel("linux-image-cloud-amd64"),
    "6.12-amd64": Kernel("linux-image-6.12-cloud-amd64"),
    "6.1-arm64": Kernel("linux-image-cloud-arm64"),
    "6.12-arm64": Kernel("linux-image-6.12-cloud-arm64"),
    "6.1-rt-amd64": Kernel("linux-image-rt-amd64"),
    "newest-amd64": Kernel("linux-image-cloud-amd64", "trixie", "preempt=full"),
    "small-amd64": Kernel("linux-source-6.1", config="small.config"),
}

SYSROOT = ["libbpf-dev", "libelf-dev", "libncurses-dev", "libjson-c-dev", "libinih-dev",
           "libdw-dev", "libiberty-dev", "libbz2-dev", "libc6-dev", "libgcc-12-dev",
           "libzstd-dev", "libpfm4-dev", "libcapstone-dev", "busybox-static"]


def arch_of(kernel: str) -> str:
    return kernel.rsplit("-", 1)[1]


def emulator(arch: str) -> list[str]:
    """Debian 12's own QEMU, 7.2, can crash a guest that patches its code, as attaching BPF does."""
    host = quietly(["dpkg", "--print-architecture"]).strip()
    tree = unpacked("qemu", host, ["qemu-system-x86", "qemu-system-arm"],
                    r"lib|zlib|qemu|seabios", backports_of="bookworm")
    libraries = [f"{tree}/{folder}/{ARCHES[host].triplet}" for folder in ("lib", "usr/lib")]
    program, *machine = ARCHES[arch].qemu
    return ["env", f"QEMU_MODULE_DIR={libraries[1]}/qemu",
            str(next(pathlib.Path(libraries[0]).glob("ld-linux*"))),
            "--library-path", ":".join(libraries), f"{tree}/usr/bin/{program}", *machine,
            "-L", f"{tree}/usr/share/qemu", "-L", f"{tree}/usr/share/seabios"]


def sysroot_of(arch: str) -> pathlib.Path:
    return unpacked(f"sysroot-{arch}", arch, SYSROOT, r"lib(?!.*san)|zlib|linux-libc|busy")


def build(arch: str, sysroot: pathlib.Path) -> pathlib.Path:
    """An ordinary cross build, against the unpacked packages."""
    triplet = ARCHES[arch].triplet
    folder = TOP / "build" / f"lab-{arch}"
    folder.mkdir(parents=True, exist_ok=True)
    if not (TOP / "configure").exists():
        quietly(["autoreconf", "-i"], cwd=TOP)
    if not (folder / "Makefile").exists():
        quietly([str(TOP / "configure"), f"--host={triplet}",
                 f"CC=clang --target={triplet} --sysroot={sysroot}", "LDFLAGS=-fuse-ld=lld",
                 "CFLAGS=-O2",
                 f"PKG_CONFIG_LIBDIR={sysroot}/usr/lib/{triplet}/pkgconfig",
                 f"PKG_CONFIG=env PKG_CONFIG_SYSROOT_DIR={sysroot} pkg-config"], cwd=folder)
    quietly(["make", "-j4", "sampletop", "static", "tests/workloads/load"], cwd=folder)
    return folder


def build_kernel(tree: pathlib.Path, config: pathlib.Path) -> None:
    """Leaves vmlinuz in the tree of a source package. It takes some minutes, once."""
    kept = tree / config.name
    if kept.exists() and kept.read_text() == config.read_text():
        return
    quietly([str(TOP / "scripts/need"), "kernel"])
    source = tree / "source"
    make = ["make", "ARCH=x86_64", "CROSS_COMPILE=x86_64-linux-gnu-", f"-j{os.cpu_count()}"]
    source.mkdir(exist_ok=True)
    quietly(["tar", "-xf", str(next(tree.glob("usr/src/linux-source*.tar.xz"))),
             "--strip-components=1"], cwd=source)
    quietly([*make, "tinyconfig"], cwd=source)
    with open(source / ".config", "a") as settings:
        settings.write(config.read_text())
    quietly([*make, "olddefconfig"], cwd=source)
    quietly([*make, "bzImage"], cwd=source)
    shutil.copy(source / "arch/x86/boot/bzImage", tree / "vmlinuz")
    shutil.rmtree(source)
    shutil.copy(config, kept)


def copy_libraries(program: pathlib.Path, sysroot: pathlib.Path, root: pathlib.Path) -> None:
    headers = quietly(["readelf", "-W", "-d", "-l", str(program)])
    for name in re.findall(r"(?:Shared library: \[|interpreter: /)(.*?)\]", headers):
        copy = root / (name if "/" in name else f"lib/{name}")
        if not copy.exists():
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(next(path for folder in ("lib", "usr/lib")
                             for path in sysroot.glob(f"{folder}/*/{copy.name}")), copy)
            copy_libraries(copy, sysroot, root)


def copy_modules(names: list[str], files: list[pathlib.Path], root: pathlib.Path) -> list[str]:
    """Returns them in the order to load them. One that is not found is built in."""
    order = []
    for name in names:
        start = name.replace("-", "_") + ".ko"
        for path in (path for path in files if path.name.replace("-", "_").startswith(start)):
            code = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
            depends = re.search(rb"\0depends=(.*?)\0", code)
            order += copy_modules(depends[1].decode().split(",") if depends and depends[1] else [],
                                  files, root) + [name]
            (root / "modules" / f"{name}.ko").write_bytes(code)
    return list(dict.fromkeys(order))


def prepare(kernel: str, root: pathlib.Path) -> pathlib.Path:
    """Fills `root` with the guest's files, and returns the kernel image."""
    if kernel not in KERNELS:
        raise LabError(f"there is no kernel '{kernel}'; choose from {', '.join(KERNELS)}")
    arch = arch_of(kernel)
    for folder in ("bin", "modules", "proc", "sys", "dev", "tmp", "etc"):
        (root / folder).mkdir(parents=True)
    with locked("builds"):
        tree = unpacked(kernel, arch, [KERNELS[kernel].package],
                        r"linux-(image|binary|modules|source)-(?!.*unsigned)",
                        KERNELS[kernel].backports_of)
        if KERNELS[kernel].config:
            build_kernel(tree, TOP / "tests/vm" / KERNELS[kernel].config)
        sysroot = sysroot_of(arch)
        built = build(arch, sysroot)
        for program in (built / "sampletop", built / "sampletop-static",
                        built / "tests/workloads/load"):
            shutil.copy(program, root / "bin")
            copy_libraries(program, sysroot, root)
    if arch == "amd64":  # which the symbolizer loads by itself
        shutil.copy(decoder := next(sysroot.glob("usr/lib/*/libcapstone.so.*")), root / "lib")
        copy_libraries(decoder, sysroot, root)
    shutil.copy(next(sysroot.glob("**/bin/busybox")), root / "bin")
    shutil.copy(TOP / "tests/vm/init", root)
    modules = list(tree.rglob("*.ko*"))
    for listing, names in (("boot", ["virtio_pci", "virtio_console"]),
                           ("disk", ["loop"]),
                           ("filesystems", ["crc32c_generic", "ext4", "overlay", "dm-mod",
                                            "lzo-rle", "zram"]),
                           ("kvm", ARCHES[arch].kvm_modules)):
        (root / "modules" / listing).write_text(" ".join(copy_modules(names, modules, root)))
    (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n")
    return pathlib.Path(os.environ.get("SAMPLETOP_KERNEL") or next(tree.glob("**/vmlinuz*")))


def add_python(arch: str, root: pathlib.Path) -> None:
    """Debian's own, which is stripped, with the few modules that it needs to start."""
    tree = unpacked(f"python-{arch}", arch, ["python3-minimal"], r"lib|zlib|python3")
    program = next(tree.glob("usr/bin/python3.*[0-9]"))
    shutil.copy(program, root / "bin/python3")
    copy_libraries(program, tree, root)
    shutil.copytree(tree / "usr/lib" / program.name, root / "usr/lib" / program.name, symlinks=True)


def add_systemd(arch: str, root: pathlib.Path) -> None:
    """Debian's own, which then runs the lab's init as a service. It cannot confine a service while
    the root is the initramfs, so everything first moves to a tmpfs."""
    tree = unpacked(f"systemd-{arch}", arch, ["systemd", "prometheus-node-exporter"],
                    r"lib|zlib|systemd|prometheus|mount")
    for loader in root.glob("lib*/ld-linux*"):  # the tree has its own
        loader.unlink()
    shutil.copytree(tree, root, symlinks=True, dirs_exist_ok=True,
                    ignore=shutil.ignore_patterns("share", "gconv"))
    (root / "init").rename(root / "lab-init")
    (root / "etc/machine-id").write_text("1" * 32 + "\n")
    (root / "etc/os-release").write_text("ID=lab\n")
    (root / "etc/group").write_text("root:x:0:\nnogroup:x:65534:\n")
    (root / "etc/systemd/system/lab.service").write_text(
        "[Unit]\nDefaultDependencies=no\nWants=sysinit.target\nAfter=sysinit.target\n"
        "[Service]\nExecStart=/lab-init\n")
    (root / "init").write_text("""#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir /real && mount -t tmpfs -o mode=755 none /real
for each in /*; do [ $each = /real ] || cp -a $each /real; done
exec switch_root /real /lib/systemd/systemd --unit=lab.service
""")
    (root / "init").chmod(0o755)
