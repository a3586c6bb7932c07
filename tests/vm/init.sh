#!/busybox sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# A guest's first process: builds the root out of the host's files and hands over to the agent. An error here ends
# in a kernel panic, which the host reports.
set -e

# Once /proc is there, this shell finds busybox's commands by itself.
/busybox mkdir -p /dev /proc /host /ram /merged /new /share
/busybox mount -t proc proc /proc
mount -t devtmpfs dev /dev
exec </dev/console >/dev/console 2>&1

for driver in /drivers/*.ko; do
	[ ! -f "$driver" ] || insmod "$driver"
done
options=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o "$options,ro,cache=loose" host /host
mount -t 9p -o "$options" share /share
# shellcheck source=/dev/null
. /share/.guest/settings

mount -t tmpfs ram /ram
mkdir /ram/upper /ram/work
mount -t overlay -o lowerdir=/host,upperdir=/ram/upper,workdir=/ram/work root /merged
mount --bind "/merged${root:?}" /new

mount -t sysfs sysfs /new/sys
mount -t cgroup2 cgroup2 /new/sys/fs/cgroup
mount -t debugfs debugfs /new/sys/kernel/debug
mount -t tracefs tracefs /new/sys/kernel/tracing
mount -t tmpfs tmp /new/tmp
mount -t tmpfs -o mode=755 run /new/run
mkdir -p /dev/pts /dev/shm /new/share /new/lib/modules /new/run/guest
mount -t devpts devpts /dev/pts
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr

# These keep their host paths, even below /tmp or in the arm64 root.
for folder in "${checkout:?}" "${build:?}" "${kernel:?}"; do
	mkdir -p "/new$folder"
	mount --bind "/merged$folder" "/new$folder"
done
mount --bind "/merged$kernel/root/lib/modules" /new/lib/modules
ln -sfn "$kernel/build" "/new/lib/modules/$(uname -r)/build"

cp /busybox /agent /new/run/guest
[ "$root" = / ] || chroot /new /run/guest/busybox --install -s /run/guest
ip link set lo up
for folder in /dev /share /proc; do
	mount --rbind $folder /new$folder
done
exec switch_root /new /run/guest/agent
