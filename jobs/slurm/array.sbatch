#!/bin/bash
# One array task computes one shard of a study, on several MPI ranks:
#
#     sbatch --array=0-7 array.sbatch STUDY 8 [OPTIONS OF hpcsel run]
#
# Any tasks may be submitted again (--array=3,7): they compute only what is missing. That is why
# the number of shards is an argument, and not the size of the array.
#
#SBATCH --job-name=hpcsel
#SBATCH --ntasks=4
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@60

# --- Site set-up, such as `module load`, and how to start hpcsel.
hpcsel=(hpcsel)
# --- End of the set-up.

study=${1:?give the study file} shards=${2:?give the number of shards}
shard=${SLURM_ARRAY_TASK_ID:?submit with --array}
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 NUMBA_NUM_THREADS=1

# -j finds a launcher that works with the installed MPI; --launcher names one.
"${hpcsel[@]}" run "$study" --shard "$shard/$shards" -j "${SLURM_NTASKS:-1}" "${@:3}" &
run=$!

# Slurm warns with USR1 before the time limit, and cancels with TERM. Either way this shell
# must outlive the run, which needs a moment to commit.
warned=
trap 'warned=1; kill -USR1 "$run"' USR1
trap 'kill -TERM "$run"' TERM
while kill -0 "$run" 2>/dev/null; do wait "$run"; done
wait "$run"
status=$?

# Go back to the queue if stopped early (75), but not if cancelled, and not for ever.
if [[ $status == 75 || ($warned && $status -gt 128) ]] && ((${SLURM_RESTART_COUNT:-0} < 100)); then
    task=${SLURM_ARRAY_JOB_ID}_$shard
    [[ $(squeue --noheader --format=%T --jobs="$task") == RUNNING ]] && scontrol requeue "$task"
fi
exit "$status"
