#!/bin/busybox sh
# shellcheck shell=dash
# PID 1 of the guest. Any failure ends init, which panics and stops the guest.
set -e
/bin/busybox --install -s /bin
mount -t devtmpfs devtmpfs /dev
while read -r ko; do insmod "/modules/$ko"; done </modules/order

# The host's root, read-only, under a RAM overlay so that it appears writable.
share() { mkdir -p "$2"; mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"; }
share root /host ro,cache=loose
share result /result cache=none
mkdir /ram /new
mount -t tmpfs tmpfs /ram
mkdir /ram/upper /ram/work
mount -t overlay -o lowerdir=/host,upperdir=/ram/upper,workdir=/ram/work overlay /new
mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t devtmpfs devtmpfs /new/dev
mount -t tmpfs tmpfs /new/run
mkdir /new/dev/pts /new/dev/shm
mount -t devpts devpts /new/dev/pts
mount -t tmpfs tmpfs /new/dev/shm
ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin; ln -s fd/1 /new/dev/stdout; ln -s fd/2 /new/dev/stderr
share cwd "/new$(cat /job/cwd)" cache=mmap
cp -r /job /new/run/job
hostname guest

# Virtio ports can be opened only once, so the command writes to pipes instead.
mkfifo /out /err
until port=$(echo /dev/vport*p2) && [ -e "$port" ]; do sleep 0.1; done
cat /out >"${port%2}1" & out_copier=$!
cat /err >"$port" & err_copier=$!
status=0
chroot /new /bin/bash /run/job/run </dev/null >/out 2>/err || status=$?
echo $status >/result/status
sync
# Drain the output, but do not wait for processes the command left running.
(sleep 3; reboot -f) &
wait "$out_copier" "$err_copier"
reboot -f
