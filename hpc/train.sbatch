#!/usr/bin/env bash
# sbatch hpc/train.sbatch OUT RECIPE [more arguments of grasp train]
# Five minutes before its time is up the run saves, and the job queues again to resume it.
#SBATCH --job-name=grasp
#SBATCH --cpus-per-task=8
#SBATCH --mem=16G
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -uo pipefail
out=${1:?give the folder of the run, then the recipe}
shift
read -ra grasp <<<"${GRASP:-apptainer run --nv grasp.sif}"
if [[ -f $out/run.json ]]; then set -- "$@" --resume; fi

"${grasp[@]}" train "$@" --out "$out" &
training=$!
trap 'out_of_time=1; kill -TERM "$training"' USR1
trap 'kill -TERM "$training"' TERM  # after preemption Slurm requeues; after scancel nobody should
while kill -0 "$training" 2>/dev/null; do wait "$training"; done
wait "$training"
status=$?
if [[ $status == 75 && ${out_of_time:-} ]]; then exec scontrol requeue "$SLURM_JOB_ID"; fi
exit "$status"
