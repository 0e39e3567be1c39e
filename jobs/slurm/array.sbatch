#!/bin/bash
# One array task computes one shard of a study, on several cores:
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

set +e  # whatever the set-up chose, a run that stops must not end this shell
unset "${!SLURM_STEP@}" PMI_SIZE PMIX_RANK  # those of the step that called sbatch, if one did
study=${1:?give the study file} shards=${2:?give the number of shards}
shard=${SLURM_ARRAY_TASK_ID:?submit with --array}
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 NUMBA_NUM_THREADS=1

# Some versions of Slurm give only the tasks of each node, as in "2(x3),1".
cores=${SLURM_NTASKS:-$(($(sed 's/(x/*/g; s/)//g; s/,/+/g' <<<"${SLURM_TASKS_PER_NODE:-1}")))}

# On several nodes, -j finds a launcher that works with the installed MPI; --launcher names one.
"${hpcsel[@]}" run "$study" --shard "$shard/$shards" -j "$cores" "${@:3}" &
run=$!

# Slurm warns with USR1 before the time limit, and cancels with TERM. Either way this shell
# must outlive the run, which needs a moment to commit.
warned=
trap 'warned=1; kill -USR1 "$run"' USR1
trap 'kill -TERM "$run"' TERM
while kill -0 "$run" 2>/dev/null; do wait "$run"; done
wait "$run"
status=$?

# 75 says that the run was cut short and the store lacks some of the shard. Then go back to the
# queue, but not if cancelled, and not for ever.
if [[ $status == 75 || ($warned && $status -gt 128) ]] && ((${SLURM_RESTART_COUNT:-0} < 100)); then
    task=${SLURM_ARRAY_JOB_ID}_$shard
    unset "${!SQUEUE_@}"  # they could hide this job
    [[ $(squeue --all --noheader --format=%T --jobs="$task") == RUNNING ]] && scontrol requeue "$task"
fi
exit "$status"
