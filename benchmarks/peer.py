"""Training speed beside MuJoCo Playground: its Go1 joystick under Brax's `ppo.train`, and our `velocity` on the A1.

    python benchmarks/peer.py [--robots N] [--menagerie DIR]

Both get the same networks, substeps, robots, horizon, epochs and minibatches. The peer is installed in an environment
of its own, with our version of JAX. On a CPU it runs twice, as it comes and with our XLA settings, and its better rate
counts.
"""

import argparse
import json
import os
import subprocess
import venv
from pathlib import Path

import jax
import platformdirs

from qw_jax.api import bench_probes
from qw_jax.learn import devices
from qw_jax.machine import usable_cores
from qw_jax.recipes.compose import compose

LIMIT_S = 1800  # for each of the peer's runs


def install_peer(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
    extra = {"cpu": "", "gpu": "[cuda12]", "tpu": "[tpu]"}[jax.default_backend()]
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "playground==0.2.0", f"jax{extra}=={jax.__version__}"], check=True
    )
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description="Training speed beside MuJoCo Playground.")
    parser.add_argument("--robots", type=int, help="By default, what `qw train velocity` uses on this device.")
    parser.add_argument("--menagerie", type=Path, help="A folder that holds unitree_go1, instead of a download.")
    parser.add_argument("--env", type=Path, default=platformdirs.user_cache_path("qw-jax-peer"), help="For the peer.")
    parser.add_argument("--impl", default="jax", choices=["jax", "warp"], help="The peer's MJX back end.")
    given = parser.parse_args()

    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the two share one accelerator
    plain = dict(os.environ)
    devices.prepare()
    recipe = compose("velocity", None, {"ppo.robots": given.robots} if given.robots else {})
    shape = {
        "hidden": recipe.controller.hidden,
        "substeps": recipe.task.substeps,
        **{name: getattr(recipe.ppo, name) for name in ("robots", "horizon", "epochs", "minibatches")},
    }
    job = json.dumps(shape | {"impl": given.impl, "menagerie": given.menagerie and str(given.menagerie.resolve())})
    command = [install_peer(given.env), Path(__file__).with_name("peer_playground.py"), job]
    tuned = plain | {"JAX_NUM_CPU_DEVICES": str(usable_cores()), "XLA_FLAGS": "--xla_cpu_prefer_vector_width=512"}
    tuned["PJRT_NPROC"] = str(2 * usable_cores())  # with no spare thread, MJX's batched Cholesky waits for ever
    tuned["OPENBLAS_NUM_THREADS"] = "1"
    setups = {"as it comes": plain} | ({"with our XLA settings": tuned} if devices.on_cpu() else {})

    print(shape)
    peer = []
    for name, environment in setups.items():
        printed = subprocess.check_output(command, env=environment, text=True, timeout=LIMIT_S)
        peer.append(float(printed.split()[-1]))
        print(f"Playground Go1, {name}: {peer[-1]:,.0f} steps/s")
    ours = bench_probes.training("velocity", "auto", recipe.ppo.robots, seconds=10)["steps_per_s"]
    print(f"qw-jax A1: {ours:,.0f} steps/s, {ours / max(peer):.1f} times the peer's best")


if __name__ == "__main__":
    main()
