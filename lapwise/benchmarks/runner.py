"""Runs an experiment into a results folder. The same call resumes it."""

import platform
from importlib.metadata import version
from operator import methodcaller
from pathlib import Path

from lapwise.benchmarks.experiment import Experiment
from lapwise.benchmarks.host_bags import save_host_bag
from lapwise.benchmarks.plan import Plan, with_usual_circuits
from lapwise.benchmarks.route_plan import RoutePlan
from lapwise.benchmarks.route_run import RouteRun
from lapwise.benchmarks.run import Run
from lapwise.core.files import write_atomically
from lapwise.core.folders import claim_folder
from lapwise.core.results import WRITTEN, Result, kept_brain, run_file, save_result
from lapwise.core.workers import Jobs, finish_jobs
from lapwise.hosts.gazebo.toolchain import lockstep_program

RECORDED_VERSIONS = ("lapwise", "numpy", "numba", "onnxruntime", "opencv-python-headless", "albumentations")
SAME_RUNS_SINCE = "0.1.0"  # The last release that changed what a run gives. Older folders are not added to.


def planned(experiment: Experiment) -> Plan | RoutePlan:
    """It loads the brains and circuits, and refuses whatever could not be driven."""
    return RoutePlan(experiment) if experiment.is_in_towns else Plan(experiment)


def run_experiment(
    experiment: Experiment, out: str | Path, workers: int | None = None, cluster: str | None = None
) -> None:
    """Drive every run that `out` does not hold yet."""
    folder, experiment = Path(out), with_usual_circuits(experiment)
    plan = planned(experiment)
    runs: Jobs[Run | RouteRun] = plan
    if experiment.simulator == "gazebo" and not cluster:
        lockstep_program()  # Compiled once, before the workers need it.
    versions = {"python": platform.python_version(), **{name: version(name) for name in RECORDED_VERSIONS}}
    decisive = experiment.model_copy(update={"conditions": {}, "brain_timeout": Experiment().brain_timeout})
    job = {"lapwise": SAME_RUNS_SINCE, "experiment": decisive, **plan.identity()}
    claim_folder(folder, "results", job, WRITTEN, title=experiment.name, versions=versions)
    for brain in plan.brain_files:  # Kept for videos, and as the record of what was driven.
        write_atomically(kept_brain(folder, brain.fingerprint), brain.content)

    def is_done(run: Run | RouteRun) -> bool:
        return run_file(folder, run.number).exists()

    def keep(run: Run | RouteRun, result: Result) -> None:
        if experiment.bags and isinstance(run, Run):
            save_host_bag(folder / "bags" / f"{run.number:06d}.bag", run, result, experiment.name)
        save_result(folder, run.number, result)

    if experiment.simulator == "ros":  # There is one car.
        workers, cluster = 1, None
    finish_jobs("Driving", methodcaller("perform"), runs, is_done, keep, workers, cluster)
