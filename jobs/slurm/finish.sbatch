#!/bin/bash
# After the array, on one node: merge, check that nothing is missing, train and report.
#
#     sbatch --dependency=afterany:ARRAY_JOB_ID finish.sbatch STUDY [--store DIR]
#
# Not afterok, which waits for ever after one failed task. The files say what is done: if results
# are missing, this job names them and fails.
#
#SBATCH --job-name=hpcsel-finish
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --open-mode=append

# --- Site set-up, such as `module load`, and how to start hpcsel.
hpcsel=(hpcsel)
# --- End of the set-up.

threads=${SLURM_CPUS_PER_TASK:-1}
export OMP_NUM_THREADS=$threads OPENBLAS_NUM_THREADS=$threads MKL_NUM_THREADS=$threads

"${hpcsel[@]}" merge "$@" && exec "${hpcsel[@]}" evaluate "$@"
