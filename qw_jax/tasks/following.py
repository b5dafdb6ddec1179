"""How much of each kind of command the robots carry out. Standing still earns none of it, unlike a tracking reward."""

import jax
import jax.numpy as jnp

KINDS = ("forward", "backward", "sideways", "turn")


def asked_and_made(command: jax.Array, velocity: jax.Array) -> dict[str, jax.Array]:
    """One step's metrics. `velocity` is vx, vy and the yaw rate; what counts is its part in the commanded direction."""
    wanted = jnp.array([jnp.maximum(command[0], 0), jnp.minimum(command[0], 0), command[1], command[2]])
    asked, made = jnp.abs(wanted), jnp.sign(wanted) * jnp.append(velocity[0], velocity)
    return {f"{name}/{kind}": x[i] for name, x in (("asked", asked), ("made", made)) for i, kind in enumerate(KINDS)}


def shares(stats: dict[str, jax.Array]) -> jax.Array:
    """For each kind, from the means of those metrics. One that was never asked for counts as followed."""
    asked, made = (jnp.array([stats[f"{name}/{kind}"] for kind in KINDS]) for name in ("asked", "made"))
    return jnp.where(asked > 0, made / jnp.maximum(asked, 1e-9), 1)
