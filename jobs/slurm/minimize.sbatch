#!/bin/bash
# One search, which evaluates as many points at once as the job has tasks:
#
#     sbatch --ntasks=16 --time=4:00:00 minimize.sbatch JOURNAL [ARGUMENTS OF hpcsel minimize]
#
# When time runs out, the job requeues itself and resumes from the journal. The result is at the
# end of the job's log. To go on later, submit it with a larger --budget and the same --ntasks.
#
#SBATCH --job-name=hpcsel-minimize
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@60

# --- Site set-up, such as `module load`, and how to start hpcsel.
hpcsel=(hpcsel)
# --- End of the set-up.

set +e  # whatever the set-up chose, a run that stops must not end this shell
unset "${!SLURM_STEP@}" PMI_SIZE PMIX_RANK  # those of the step that called sbatch, if one did
journal=${1:?give the journal file}
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 NUMBA_NUM_THREADS=1

# Some versions of Slurm give only the tasks of each node, as in "2(x3),1".
cores=${SLURM_NTASKS:-$(($(sed 's/(x/*/g; s/)//g; s/,/+/g' <<<"${SLURM_TASKS_PER_NODE:-1}")))}

entries() { wc -l 2>/dev/null <"$journal"; }
before=$(entries)

# On several nodes, -j finds a launcher that works with the installed MPI; --launcher names one.
"${hpcsel[@]}" minimize --journal="$journal" -j "$cores" "${@:2}" &
run=$!

# Slurm warns with USR1 before the time limit, and cancels with TERM.
warned=
trap 'warned=1; kill -USR1 "$run"' USR1
trap 'kill -TERM "$run"' TERM
while kill -0 "$run" 2>/dev/null; do wait "$run"; done
wait "$run"
status=$?

# 75 says that the search was cut short. Then go back to the queue, but not if cancelled, and not
# for ever.
if [[ $status == 75 || ($warned && $status -gt 128) ]] && ((${SLURM_RESTART_COUNT:-0} < 100)); then
    if ((${SLURM_RESTART_COUNT:-0})) && [[ $(entries) == "$before" ]]; then
        echo "error: this requeued job added nothing to the journal; submit with a longer --time" >&2
        exit 1
    fi
    unset "${!SQUEUE_@}"  # they could hide this job
    state=$(squeue --all --noheader --format=%T --jobs="$SLURM_JOB_ID")
    [[ $state == RUNNING ]] && scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
