# shellcheck shell=dash
# What the scripts of cases.py start their loads with, in a guest. Each returns once its load is up.
# IN names a cgroup to start it in, and ON a mask of CPUs.
cgroups=/sys/fs/cgroup
postgres_programs=$(echo /usr/lib/postgresql/*/bin)

# A load that never comes up must not hang the run. Its case then fails, and shows the log.
await() {
	for _ in $(seq 100); do
		"$@" && return
		sleep 0.3
	done
}

place() {
	# shellcheck disable=SC2016 # for the inner shell
	sh -c 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$cgroups/${IN:-case}" taskset "${ON:-3}" "$@" &
}

# Returns once the monitor has had so many frames.
at() {
	touch out.jsonl
	tail -n +1 -f out.jsonl | head -n "$(($1 + 1))" >/dev/null
}

group() {
	mkdir "$cgroups/$1" && echo "$3" >"$cgroups/$1/$2"
}

# Busybox goes by its first argument only under its own name, so these are copies of Debian's.
rename() {
	cp "/opt/$1" "$2"
}

# It has started once it has read its last module.
app() {
	ln -sf /bin/python3 "$1"
	name=$1
	shift
	place "./$name" -S /opt/app.py "$@"
	await grep -qx "$name" /proc/$!/comm
	sleep 3
}

shop() {
	place /opt/shop
	await wget -qO /dev/null http://127.0.0.1:8000/
}

browser() {
	/opt/browser "$@"
}

redis() {
	place redis-server --bind 127.0.0.1 --save ''
	await nc 127.0.0.1 6379
}

postgres() {
	cp -a /opt/database "$1" && chown -R 65534 "$1/database" && sync
	place load confine - 0 nobody "$postgres_programs/postgres" -D "$1/database" -k /tmp \
		-c listen_addresses=127.0.0.1 -c shared_buffers=16MB -c jit=off -c autovacuum=off \
		-c dynamic_shared_memory_type=sysv -c wal_init_zero=off
	await "$postgres_programs/pg_isready" -h 127.0.0.1 -U nobody
}

# The first seconds fill its caches.
pgbench() {
	"$postgres_programs/pgbench" -n -h 127.0.0.1 -U nobody -T 999 "$@" postgres &
	sleep 10
}

# A disk that moves 20 MB a second, with a filesystem on m.
disk() {
	insmod /opt/null_blk.ko memory_backed=1 gb=1 mbps=20 queue_mode=2
	mke2fs -b 4096 /dev/nullb0 250000 && mkdir m && mount -t ext4 /dev/nullb0 m && chmod 777 m
}

backup() {
	rename dd backup
	# shellcheck disable=SC2016 # for the inner shell
	place sh -c 'while :; do ./backup if=/dev/zero of=m/dump.tar bs=1M count=40 oflag=direct \
		conv=notrunc; done'
	sleep 1
}

swap() {
	echo 256M >/sys/block/zram0/disksize && mkswap /dev/zram0 && swapon /dev/zram0
}

# make -jN of a large file, again and again.
build() {
	printf 'all: %s\n%%.o:\n\ttcc -nostdinc -c /opt/large.c -o /dev/null\n' \
		"$(seq -s '.o ' 999).o" >Makefile
	place make -s -j "$1"
	sleep 2
}

# Ends all that a case has started, and takes away what it has set up.
clean_up() {
	echo $$ >$cgroups/cgroup.procs
	fsfreeze --unfreeze m
	for folder in "$cgroups"/*/; do
		echo 1 >"$folder/cgroup.kill"
		await rmdir "$folder"
	done
	umount m
	rmmod null_blk
	swapoff /dev/zram0 && echo 1 >/sys/block/zram0/reset
	/opt/tc qdisc del dev lo root
	# A kill for memory leaves a trace in the log, which the lab would take for a fault.
	dmesg -c | sed '/invoked oom-killer/,/Killed process/d' | while read -r line; do
		echo "$line" >/dev/kmsg
	done
}

mkdir $cgroups/case
echo $$ >$cgroups/case/cgroup.procs
