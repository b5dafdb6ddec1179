"""One policy that spans loud and sturdy to silent. The recipe's rewards are those with the dial at 1."""

from dataclasses import replace

from qw_jax.control.settings import DialSettings
from qw_jax.recipes.quiet.recipes import WHISPER
from qw_jax.tasks.settings import Sturdy

# Stricter than whisper's, since the loud end's habits leak into the quiet end.
NOISE_TERMS = {"touchdown_speed": -600.0, "approach_speed": -120.0, "sinking_speed": -90.0}
HIGH_STEPPING = {"swing_arc": 1.5, "joint_acceleration": 0.5, "trunk_acceleration": 0.5}

DIAL = replace(
    WHISPER,
    recipe="dial",
    steps=30_000_000,
    controller=replace(WHISPER.controller, dial=DialSettings(), history=2),
    rewards=WHISPER.rewards | {"track_yaw": 2.0},
    task=replace(WHISPER.task, swing_height_m=0.0058),
    curriculum=replace(WHISPER.curriculum, rewards=WHISPER.curriculum.rewards | NOISE_TERMS, least_following=0.65),
    sturdy=Sturdy(rewards=dict.fromkeys(NOISE_TERMS, 0.001) | HIGH_STEPPING, swing_height=4.4, ground=2.4),
)

RECIPES = {DIAL.recipe: (DIAL, "Ours: whisper with a dial, from loud and sturdy at 0 to silent at 1.")}
