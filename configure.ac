AC_INIT([sampletop], [0.2.0])
AC_CONFIG_SRCDIR([src/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB

AS_CASE([$host],
	[x86_64-*linux*], [BPF_ARCH=x86],
	[aarch64-*linux*], [BPF_ARCH=arm64],
	[AC_MSG_ERROR([sampletop runs on Linux for x86-64 and arm64, not on $host])])
AC_SUBST([BPF_ARCH])

dnl Everything that is missing is named in one go.
missing=
m4_define([MISSING], [missing="$missing
  $1 (Debian package: $2)"])

AC_ARG_VAR([CLANG], [compiler for the BPF programs])
AC_ARG_VAR([BPFTOOL], [bpftool, which turns them into skeletons])
AC_ARG_VAR([BPF_CFLAGS], [flags for CLANG, in place of -O2])
: "${BPF_CFLAGS=-O2}"
AC_PATH_PROG([CLANG], [clang])
dnl Ubuntu's bpftool only looks for that of the running kernel. Any kernel's can make a skeleton.
AS_IF([test -z "$BPFTOOL"], [
	for candidate in `PATH=$PATH:/usr/sbin:/sbin command -v bpftool` \
		`ls -rvd /usr/lib/linux-tools/*/bpftool 2>/dev/null`; do
		"$candidate" version >/dev/null 2>&1 && BPFTOOL=$candidate && break
	done])
AC_MSG_CHECKING([for a bpftool that runs])
AC_MSG_RESULT([${BPFTOOL:-no}])
$CLANG --version >/dev/null 2>&1 || MISSING([clang], [clang])
${BPFTOOL:-false} version >/dev/null 2>&1 ||
	MISSING([bpftool], [bpftool; on Ubuntu, linux-tools-generic])
AC_CHECK_FUNC([closefrom], [], [MISSING([glibc 2.34 or later], [libc6-dev])])

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg.m4 is missing (Debian package: pkg-config)])])
PKG_PROG_PKG_CONFIG
test -n "$PKG_CONFIG" || MISSING([pkg-config], [pkg-config])
PKG_CHECK_MODULES([LIBBPF], [libbpf >= 1.1], [], [MISSING([libbpf 1.1 or later], [libbpf-dev])])
PKG_CHECK_MODULES([LIBELF], [libelf], [], [MISSING([libelf], [libelf-dev])])
PKG_CHECK_MODULES([LIBDW], [libdw liblzma zlib], [],
	[MISSING([libdw, with liblzma and zlib], [libdw-dev])])
AC_CHECK_HEADER([libiberty/demangle.h], [], [MISSING([libiberty], [libiberty-dev])])
AC_CHECK_HEADER([perfmon/pfmlib.h], [], [MISSING([libpfm4], [libpfm4-dev])])
AS_IF([test $BPF_ARCH = x86], [
	AC_CHECK_HEADER([capstone/capstone.h], [], [MISSING([Capstone], [libcapstone-dev])])
	STATIC_DECODER=-lcapstone])
AC_SUBST([STATIC_DECODER])
PKG_CHECK_MODULES([NCURSES], [ncursesw], [], [MISSING([ncursesw], [libncurses-dev])])
PKG_CHECK_MODULES([JSON], [json-c >= 0.15], [], [MISSING([json-c 0.15 or later], [libjson-c-dev])])
PKG_CHECK_MODULES([INIH], [inih], [], [MISSING([inih], [libinih-dev])])
PKG_CHECK_MODULES([ZSTD], [libzstd >= 1.4], [], [MISSING([libzstd 1.4 or later], [libzstd-dev])])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([these are missing:$missing])])

AC_ARG_VAR([unitdir], [where the systemd unit goes, in place of PREFIX/lib/systemd/system])
test -n "$unitdir" || unitdir='${prefix}/lib/systemd/system'

STATIC_LIBS=`$PKG_CONFIG --static --libs libbpf libdw libelf ncursesw json-c inih libzstd \
	liblzma zlib`
AC_SUBST([STATIC_LIBS])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
	[AC_MSG_NOTICE([make check needs cmocka (Debian package: libcmocka-dev)])])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings in the source errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
