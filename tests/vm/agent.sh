#!/run/guest/busybox sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Process 1 of a running guest. It sleeps on the console until the host types a job's number, and runs that job's
# script from the share. The verdict goes through the kernel's log, so that it arrives as one whole line, and after
# every report that the job drew from the kernel.

stty -echo
dmesg -n 7
echo '<0>guest-agent: job 0 status 0' >/dev/kmsg

while read -r number; do
	job=/share/.guest/$number
	setsid /bin/bash -e "$job.sh" </dev/null >>"$job.out" 2>>"$job.err"
	echo "<0>guest-agent: job $number status $?" >/dev/kmsg
done
