"""One policy that spans loud and sturdy to silent. The recipe's rewards are those with the dial at 1."""

from dataclasses import replace

from qw_jax.control.settings import DialSettings
from qw_jax.recipes.quiet import WHISPER
from qw_jax.tasks.settings import Sturdy

NOISE_TERMS = ("touchdown_speed", "approach_speed", "sinking_speed")

DIAL = replace(
    WHISPER,
    recipe="dial",
    controller=replace(WHISPER.controller, dial=DialSettings()),
    sturdy=Sturdy(rewards=dict.fromkeys(NOISE_TERMS, 0.003), swing_height=2.5, ground=2.0),
)

RECIPES = {DIAL.recipe: (DIAL, "Ours: whisper with a dial, from loud and sturdy at 0 to silent at 1.")}
