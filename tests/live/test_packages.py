"""Each way of installing it, outside the checkout."""
import re
import subprocess

import pytest

from frames import samples, tasks
from machines import BUILD, TESTS, VERSION, Guest, absent
from stacks import Folded

TOP = TESTS.parent


def check_installed(host, script, prefix):
    """`script` installs it in a mount namespace, which nobody else sees."""
    result = host.run(f"""
        cat >install <<'END'
            set -e; {script}
            cd /; echo 'title = 99' >{prefix}/share/sampletop/themes/extra.theme
            test -s {prefix}/share/sampletop/themes/light.theme
            ls {prefix}/share/man/man8/sampletop.8*
            load spin 1 60 >/dev/null & {prefix}/bin/sampletop -J -n 1 -d 0.5; kill $!; wait
            TERM=xterm-256color load terminal - 20 Quit {prefix}/bin/sampletop --theme extra
END
        unshare -m sh install""", timeout=600)
    assert samples(tasks(result.frames, comm="spin"), "user") > 0
    assert result.having("seen")[0]["status"] == 0 and "\033[38;5;99m" in result.out
    return result


@pytest.fixture(scope="module")
def deb():
    subprocess.run(["make", "-C", BUILD, "deb"], check=True)
    return next(BUILD.glob(f"sampletop_{VERSION}_*.deb"))


def built_in(folder):
    return (f"mkdir -p {folder}/b; cd {folder}/b; ../configure --prefix=$here/p CFLAGS=-O0 >&2; "
            "make -j$(nproc) install >&2")


@pytest.mark.packages
def test_from_the_release_tarball(host, deb, tmp_path):
    check_installed(host, f"here={tmp_path}; tar xf {BUILD}/sampletop-{VERSION}.tar.gz; "
                          f"mv sampletop-* source; {built_in('source')}", f"{tmp_path}/p")


@pytest.mark.packages
def test_from_a_clone_with_run(host, tmp_path):
    if not (TOP / ".git").exists():
        absent("this tree is no git checkout")
    result = check_installed(
        host, f"git -c safe.directory='*' clone -q file://{TOP} clone; cd clone; "
              f"CFLAGS=-O0 CONFIG_SITE={tmp_path}/site; export CFLAGS CONFIG_SITE; "
              f"echo prefix={tmp_path}/p >$CONFIG_SITE; ./run -J -n 1 -d 0.1 -S tick; "
              "make -C build/release install >&2", f"{tmp_path}/p")
    assert result.frames[0]["source"]["name"] == "tick"


@pytest.mark.packages
def test_from_the_deb_which_passes_lintian(host, deb):
    subprocess.run(["lintian", "--fail-on", "error,warning", deb], check=True)
    result = check_installed(host, f"""
        dpkg -x {deb} files; mount -t overlay -o lowerdir=$PWD/files/usr:/usr none /usr
        mount -o bind files/usr/share/sampletop /usr/share/sampletop
        systemd-analyze verify files/lib/systemd/system/sampletop.service
        systemd-analyze security --offline=true --threshold=30 \\
            files/lib/systemd/system/sampletop.service >&2
        bash -c '. /usr/share/bash-completion/bash_completion; __load_completion sampletop
            for COMP_LINE in "sampletop --rep" "sampletop -S ji"; do
                COMP_WORDS=($COMP_LINE) COMP_POINT=${{#COMP_LINE}}
                COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _sampletop sampletop; echo $COMPREPLY
            done'""", "/usr")
    assert result.out.startswith("--replay\njitter\n")


@pytest.mark.only("6.12-amd64", "6.12-arm64")
def test_the_static_build_unwinds_and_names_stacks(guest):
    result = guest.run("sampletop-static -F 99 --folded - -- load descend 1 3 2 | grep _start")
    assert ";main;load_descend;descend;descend;burn " in result.out


@pytest.mark.lab
def test_the_static_build_reads_python_and_code_with_no_table():
    """busybox has no .eh_frame, and the library that would decode it is taken away."""
    with Guest("6.12-amd64", "--python") as guest:
        folded = Folded(guest.run("""rm /lib/libcapstone*
            profile() { sampletop-static -q -F 99 --lines --summary sum --folded - -- "$@"; }
            profile python3 -c 'for _ in range(9999999): pass'
            profile sh -c 'i=0; while [ $i -lt 99999 ]; do i=$((i + 1)); done'""").out)
    assert folded.having(r"^python3;<module> \(<string>:1\)$") > 10
    assert folded.having(r"^sh;busybox\+") > 0.9 * folded.having("^sh;")


@pytest.mark.only("6.1-amd64", "6.1-arm64")
def test_the_static_build_draws_with_no_library_terminfo_or_locale(guest):
    result = guest.run("""unshare -m sh -c '
        export LANG=en_US.UTF-8 TERM=xterm-kitty
        load terminal - 100 Quit sh -c "mount -t tmpfs none /lib && ! sampletop -V &&
                                        exec sampletop-static -F 99"'""")
    assert (result.having("seen")[0]["seen"], result.having("seen")[0]["status"]) == (1, 0)
    assert re.search(r"jitter 99 Hz[\s\S]* root [\s\S]*using xterm-256color", result.out)
