#!/bin/sh
# tools/drivers.sh [--cpu|--gpu] [--loops] [DRIVER...]: installs OpenCL drivers that need no GPU, and
# runs the conformance tests on each, in one family of loop or both. --loops leaves out the self-test
# of the ops and Oclgrind's run of the loop cases, which take most of the time. The drivers, all of
# them by default:
#
#     pocl       PoCL, from Debian
#     oclgrind   a simulator that finds races, and accesses out of bounds or misaligned
#     rusticl    Mesa on the CPU, posing as a GPU without float64
#     pocl7      PoCL 7, from conda-forge
#     intel      Intel's CPU runtime, from conda-forge
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tools/setup.sh"

# Installs the driver, and sets $library to its ICD and $selector to a part of its name.
install_driver() {
    selector=$1
    case $1 in
    pocl) library=$(cat /etc/OpenCL/vendors/pocl.icd) ;;
    oclgrind)
        need_packages oclgrind
        library=/usr/lib/oclgrind/liboclgrind-rt-icd.so
        ;;
    rusticl)
        need_packages mesa-opencl-icd
        library=$(cat /etc/OpenCL/vendors/rusticl.icd)
        ;;
    pocl7)
        need_conda pocl7 pocl-cpu=7
        library=$(cat "$environment/etc/OpenCL/vendors/pocl.icd")
        selector=pocl
        ;;
    intel)
        need_conda intel intel-opencl-rt
        library=$environment/lib/intel-ocl-cpu/libintelocl.so
        ;;
    *)
        say "there is no driver '$1'; choose from pocl oclgrind rusticl pocl7 intel"
        exit 2
        ;;
    esac
}

# on_driver PROGRAM ARGS...: runs a program that can see no other driver.
on_driver() {
    case $driver in
    oclgrind)
        # Oclgrind exits with 0 whatever it finds, and its optimiser crashes on good code.
        rm -f "$work/findings"
        set -- env OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1 \
            OCLGRIND_CHECK_API=1 OCLGRIND_MAX_WGSIZE=256 OCLGRIND_BUILD_OPTIONS=-cl-opt-disable \
            OCLGRIND_LOG="$work/findings" CLB_TEST_POINTS=1500 "$@"
        # This check crashes the simulator on reductions and on the CPU-shaped tiles.
        [ "$program $family" != "check_selftest gpu" ] || set -- env OCLGRIND_UNINITIALIZED=1 "$@"
        ;;
    rusticl) set -- env RUSTICL_ENABLE=llvmpipe RUSTICL_DEVICE_TYPE=gpu "$@" ;;
    esac
    OCL_ICD_VENDORS=$work/vendors/ CLB_DEVICE=$selector \
        "$root/tests/support/sandbox.sh" "$sandbox" "$@" || return 1
    if [ -s "$work/findings" ]; then
        head -n 60 "$work/findings"
        return 1
    fi
}

# run_test PROGRAM ARGUMENT...
run_test() {
    program=$1
    shift
    log=$work/$program-$family.log
    start=$(date +%s)
    # Rusticl 22.3 has been seen to deadlock in a blocking read.
    if on_driver timeout 900 "$folder/tests/$program" "$@" >"$log" 2>&1; then
        echo "passed  $program, $family family, in $(($(date +%s) - start)) s"
        grep -i skipped "$log" || true
    else
        tail -n 80 "$log"
        echo "FAILED  $program, $family family; see $log"
        failed="$failed $driver:$program:$family"
    fi
}

test_driver() {
    install_driver "$driver"
    work=$folder/drivers/$driver
    mkdir -p "$work/vendors"
    echo "$library" >"$work/vendors/$driver.icd"
    sandbox=$work
    [ "$driver" != pocl ] || sandbox=$folder/sandbox # CTest has compiled the same kernels there

    for family in $families; do
        program=clb
        echo "== $driver: $(on_driver "$folder/clb" select "$selector" | head -n 1)"
        run_test opencl_queue
        if [ "$driver" = oclgrind ]; then # which gets through a few thousand points in a second
            run_test loops_layouts "$family" short
            run_test loops_cross "$family"
        else
            run_test loops_layouts "$family"
        fi
        if [ "$driver $family" = "intel gpu" ]; then # the one that has real sub-groups
            for CLB_SHUFFLES in intel:8 intel:16 intel:32 intel:64 khronos:8; do
                export CLB_SHUFFLES
                echo "with the shuffles $CLB_SHUFFLES:"
                run_test loops_cases gpu
            done
            unset CLB_SHUFFLES
        elif [ "$driver $family $only_loops" = "oclgrind gpu " ]; then
            run_test loops_cases gpu 1
        fi
        case "$driver $family" in
        "oclgrind gpu")
            run_test loops_contractions gpu 'any_layout*'
            run_test loops_gpu_products 'a_matrix_unit*'
            ;;
        "rusticl cpu") echo "skipped loops_contractions, cpu family: deep ones corrupt this driver's heap" ;;
        *) run_test loops_contractions "$family" ;;
        esac
        if [ -n "$only_loops" ]; then
            echo "skipped check_selftest, $family family: --loops"
        elif [ "$driver $family" = "rusticl cpu" ]; then
            echo "skipped check_selftest, cpu family: it crashes this driver's compiler"
        else
            run_test check_selftest "$family*"
        fi
    done
}

families="gpu cpu"
case ${1:-} in
--gpu | --cpu)
    families=${1#--}
    shift
    ;;
esac
only_loops=
if [ "${1:-}" = --loops ]; then
    only_loops=yes
    shift
fi
failed=
need_test_packages
build release
[ $# -gt 0 ] || set -- pocl oclgrind rusticl pocl7 intel
for driver; do
    test_driver
done
if [ -n "$failed" ]; then
    say "failed:$failed"
    exit 1
fi
