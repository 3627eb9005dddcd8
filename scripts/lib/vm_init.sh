#!/bin/sh
# The init of a scripts/vm guest. The host reads the command's output from ttyS1, and /result as a tar from ttyS2.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root

# Container runtimes cannot pivot away from the initial root, but they can from a mount on top of it.
if [ ! -d /proc ]; then
  mkdir /proc /sys /run /root /new-root
  mount --bind / /new-root
  cd /new-root && mount --move . / && exec chroot . /init
fi

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
ln -s /proc/self/fd /dev/fd
ip link set lo up
echo 127.0.0.1 localhost >/etc/hosts
stty -F /dev/ttyS1 raw -echo
stty -F /dev/ttyS2 raw

mkdir -p /result/files
ln -s /result/files /out
cd /out && sh /command </dev/null >/dev/ttyS1 2>&1
echo $? >/result/status
tar -cz -C /result . >/dev/ttyS2
# Changing a port's settings waits for its output to drain.
stty -F /dev/ttyS1 raw
stty -F /dev/ttyS2 raw
reboot -f
