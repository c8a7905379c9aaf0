"""Debian packages of any architecture, unpacked in the cache and never installed."""
import contextlib
import fcntl
import os
import pathlib
import re
import shutil
import subprocess
from collections.abc import Iterator

CACHE = pathlib.Path(
    os.environ.get("SAMPLETOP_CACHE")
    or pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache")
    / "sampletop")


class LabError(Exception):
    """The lab could not be set up."""


def quietly(command: list[str], cwd: pathlib.Path | None = None) -> str:
    """Runs a command, and shows what it printed only if it fails."""
    done = subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True,
                          text=True, errors="replace")
    if done.returncode:
        raise LabError(f"{' '.join(command)} failed:\n{done.stdout[-2000:]}{done.stderr[-4000:]}")
    return done.stdout


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    """Tests run side by side, and take turns at what they share. apt fails where it could wait."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def apt_options(arch: str) -> list[str]:
    """Private lists, so that the machine's own apt learns of no new architecture or suite."""
    state = CACHE / "apt" / arch
    (state / "lists/partial").mkdir(parents=True, exist_ok=True)
    (state / "status").touch()
    settings = {"Dir::State::Lists": state / "lists", "Dir::State::status": state / "status",
                "Dir::Cache": state, "APT::Architecture": arch, "APT::Architectures": arch}
    return [f"-o{name}={value}" for name, value in settings.items()]


def mirror(options: list[str]) -> str:
    """The one that this machine uses."""
    quietly(["apt-get", *options, "update"])
    mirrors = quietly(["apt-get", *options, "indextargets", "--format", "$(REPO_URI)",
                       "Label: Debian", "Codename: bookworm"]).split()
    if not mirrors:
        raise LabError("apt has no source for Debian 12 (bookworm), which the lab is made of")
    return mirrors[0]


def backports_options(options: list[str], release: str) -> list[str]:
    """One release of Debian and its backports alone."""
    address = mirror(options)
    sources = CACHE / "apt/backports.list"
    sources.write_text("".join(f"deb {address} {release}{suite} main\n"
                               for suite in ("", "-backports")))
    return [*options, f"-oDir::Etc::SourceList={sources}", "-oDir::Etc::SourceParts=-",
            f"-oAPT::Default-Release={release}-backports"]


@locked("apt")
def unpacked(name: str, arch: str, packages: list[str], wanted: str = ".",
             backports_of: str = "") -> pathlib.Path:
    """A tree of the packages and their dependencies, as far as their names match `wanted`."""
    tree = CACHE / name
    stamp = tree / ".packages"
    if stamp.exists() and stamp.read_text().split() == packages:
        return tree
    options = apt_options(arch)
    if backports_of:
        options = backports_options(options, backports_of)
    quietly(["apt-get", *options, "update"])
    plan = quietly(["apt-get", *options, "--simulate", "--no-install-recommends", "install",
                    *packages])
    versions = [f"{package}={version}"
                for package, version in re.findall(r"^Inst (\S+) \((\S+)", plan, re.M)
                if re.match(wanted, package)]
    shutil.rmtree(tree, ignore_errors=True)
    tree.mkdir(parents=True)
    quietly(["apt-get", *options, "download", *versions], cwd=tree)
    for package in tree.glob("*.deb"):
        quietly(["dpkg", "-x", str(package), str(tree)])
        package.unlink()
    for path in tree.rglob("*"):
        if path.is_symlink() and (target := path.readlink()).is_absolute():
            path.unlink()
            path.symlink_to(os.path.relpath(tree / target.relative_to("/"), path.parent))
    stamp.write_text(" ".join(packages))
    return tree


def from_conda(name: str, *specs: str) -> pathlib.Path:
    """conda-forge's packages, for the versions that Debian lacks. It takes micromamba."""
    prefix = CACHE / name
    with locked("conda"):
        if not (prefix / "conda-meta/history").exists():
            quietly(["micromamba", "create", "-qy", "-p", str(prefix), "--override-channels", "-c",
                     "conda-forge", *specs])
    return prefix


def bootstrapped(release: str, arch: str) -> pathlib.Path:
    """A small system of that release, to be entered with chroot. It takes root."""
    tree = CACHE / f"{release}-{arch}"
    if not (tree / ".finished").exists():
        with locked("apt"):
            address = mirror(apt_options(arch))
        shutil.rmtree(tree, ignore_errors=True)
        # In a mount namespace, so that nothing stays mounted in the tree if it is cut short.
        quietly(["unshare", "-m", "debootstrap", "--variant=minbase", release, str(tree), address])
        (tree / ".finished").touch()
    return tree
