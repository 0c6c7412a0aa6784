#!/bin/sh
# Usage: signal_job.sh SIGNAL TARGET [options of collsim-run]
# Starts an endless job of three ranks, waits until they are at work, and sends SIGNAL to a rank or
# to the "job". Prints the job's exit status, and any rank that is left.
signal=$1 target=$2
shift 2
collsim-run --local 3 -a ring -s 4MiB -n 10000000 --batch 1000 -w 0 "$@" &
job=$!

children() { cat /proc/"$1"/task/*/children; }
ticks() { awk '{ print $14 + $15 }' /proc/"$1"/stat; }

for _ in $(seq 1200); do
  sleep 0.05
  # shellcheck disable=SC2046  # a word for each process
  set -- $(children $job)
  # shellcheck disable=SC2046
  [ $# = 1 ] && set -- $(children "$1") # mpirun
  [ $# = 3 ] && [ "$(ticks "$2")" -gt 40 ] && break
done

# mpirun must end too, and it removes files as it does.
# shellcheck disable=SC2046
set -- "$@" $(children $job)

case $target in
  job) kill "-$signal" $job ;;
  0) kill "-$signal" "$1" ;;
  1) kill "-$signal" "$2" ;;
  2) kill "-$signal" "$3" ;;
esac
wait $job
echo $?

for rank; do
  for _ in $(seq 200); do
    grep -qs 'State:.[^Z]' /proc/"$rank"/status || continue 2
    sleep 0.05
  done
  echo "left $rank"
  kill -9 "$rank"
done
