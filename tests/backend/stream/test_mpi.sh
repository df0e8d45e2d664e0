#!/usr/bin/env bash
# clb eval --mpi, with three ranks of MPICH on this machine's loopback.
# shellcheck source=tests/backend/stream/command.bash
. "$(dirname "$0")/command.bash"

if ! command -v mpiexec.mpich >/dev/null || ! ldd "$CLB" | grep libmpich >/dev/null; then
    echo "skipped: clb was not built with MPICH"
    exit 77
fi
# MPICH keeps memory until the process ends.
export UCX_TLS=self,sm ASAN_OPTIONS="detect_leaks=0:${ASAN_OPTIONS:-}"
mpiexec=(mpiexec.mpich -launcher fork -hosts 127.0.0.1)
ranks=("${mpiexec[@]}" -n 3 "$CLB" eval --mpi)

echo "three ranks give the result of one device, and take the devices in turn"
expect_single_device_result "${ranks[@]}" --max-memory 32K --stats stats.json
expect_stats '0 1 2' 32768
export POCL_DEVICES='pthread pthread'
expect_driver_result c "${ranks[@]}"
expect_stats '0 1 2' 32768
if [ -z "${CLB_DEVICE:-}" ] && "$CLB" select 0:1 >/dev/null 2>&1; then
    [ "$(stats device)" = '0:0 0:1 0:0' ] || fail "the devices are $(stats device)"
    expect_driver_result c "${ranks[@]}" --device cpu:1
    [ "$(stats device)" = '0:1 0:1 0:1' ] || fail "cpu:1 gave the devices $(stats device)"
fi
unset POCL_DEVICES

export CLB_DEVICE=ref
make_input x.npy 304 37

echo "the devices named are dealt among the ranks, which read only their shares"
"${mpiexec[@]}" -n 2 "$CLB" eval --mpi x+1 x=x.npy -o y.npy --device ref --device ref --device ref \
    --stats stats.json
expect_stats '0 0 1' 1000000
read -r first second third <<<"$(stats bytes_to_device)"
((first + second == 152 * 37 * 4 && third == first + second)) ||
    fail "uneven shares: $(cat stats.json)"

echo "the ranks draw from one seed, given or not"
draws=('(x + rand_like(x)).argmax(0)' x=x.npy --seed 5)
diff <("${ranks[@]}" "${draws[@]}") <("$CLB" eval "${draws[@]}")
[ "$("${ranks[@]}" 'r = rand_like(x); (r.flip(0).amax(1).flip(0) == r.amax(1)).all()' x=x.npy)" = 'tensor(True)' ] ||
    fail "the ranks have different seeds"

echo "a result is printed once"
diff <("${ranks[@]}" 'x.T*2, argmax(x)' x=x.npy --check) <("$CLB" eval 'x.T*2, argmax(x)' x=x.npy)

echo "a failure on any rank says why, and leaves the old output"
expect_failure 'absent.npy' "${ranks[@]}" x+1 x=absent.npy -o y.npy
expect_failure 'cannot broadcast' "${ranks[@]}" x+b x=x.npy b='[1,2]' -o y.npy
expect_failure 'regular files' "${ranks[@]}" x+1 x=x.npy -o -
work=("$CLB" eval --mpi x+b x=x.npy -o y.npy)
expect_failure 'no-such' "${mpiexec[@]}" -n 2 "${work[@]}" b=1 : -n 1 "${work[@]}" b=1 --device no-such
expect_failure 'different work' "${mpiexec[@]}" -n 2 "${work[@]}" b=1 : -n 1 "${work[@]}" b=2

# Each rank leaves its process id in a file.
# shellcheck disable=SC2016
tracked=("${mpiexec[@]}" -n 3 bash -c 'echo $$ >"rank$PMI_RANK"; exec "$@"' - "$CLB" eval --mpi)

echo "so do Ctrl-C and SIGTERM"
# After it has passed a signal on, mpiexec now and then loses the ranks' statuses, so ask the ranks.
# One that the signal reaches late has already failed with the others.
for signal in INT TERM; do
    # shellcheck disable=SC2016
    start_long_job "${mpiexec[@]}" -n 3 \
        bash -c 'trap : INT TERM; "$@"; echo $? >"status$PMI_RANK"' - "$CLB" eval --mpi
    kill -$signal $job
    wait $job || true
    statuses=$(sort status0 status1 status2 | xargs)
    code=$((128 + $(kill -l $signal)))
    [[ $statuses =~ ^(1|$code)\ (1|$code)\ $code$ ]] || fail "SIG$signal gave the statuses $statuses"
    expect_clean_end 'interrupted; no output file was changed'
    rm status?
done

echo "killing one rank ends the others, and leaves the old output"
start_long_job "${tracked[@]}"
kill -KILL "$(cat rank1)"
! wait $job || fail "a job that lost a rank succeeded"
cmp y.npy old.npy || fail "the old output has changed"
for rank in rank0 rank2; do
    while grep -qs "^State:.[^Z]" "/proc/$(cat $rank)/status"; do sleep 0.05; done
done
