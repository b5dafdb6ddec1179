"""The files of `qw export --flat`."""

from pathlib import Path

import yaml

from qw_jax.control.export import stored_weights
from qw_jax.control.flat import flat_form
from qw_jax.recipes.assemble import make_controller
from qw_jax.recipes.policy import Policy


def flat_files(policy: Policy, out: Path) -> dict[Path, bytes]:
    """The content of each file, when the network goes to `out`."""
    model, layout = flat_form(make_controller(policy.recipe, policy.robot), stored_weights(policy.file))
    described = yaml.safe_dump(layout, sort_keys=False, default_flow_style=None).encode()
    return {out: model.SerializeToString(), out.with_suffix(".yaml"): described}
