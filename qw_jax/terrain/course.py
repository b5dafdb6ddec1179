"""An obstacle course: fractal, ramps, platforms or gaps. Platforms and gaps have true walls and edges."""

from functools import reduce

import jax
import jax.numpy as jnp

from qw_jax.terrain.ground import Ground, Nearest, Surface
from qw_jax.terrain.noise import between_corners, cell_height
from qw_jax.terrain.tiles import START_AREA_TILES

OCTAVES = ((0.7, 0.72), (0.19, 0.28))  # a cell's width in m, and its share of the fractal's height
RAMP_PERIOD_M = 7.0  # up, level, down, level
RAMP_SHARE = 0.7  # of the period
PAST_EDGE_M = 1e-3

Plane = tuple[jax.Array, jax.Array, jax.Array, jax.Array]  # distance, and the normal's x, y and z


class Course(Ground):
    """Either smooth, with `rough_m` and `slope`, or square-edged, with `step_m` and `depth_m`."""

    rough_m: jax.Array  # of the fractal, from peak to peak
    slope: jax.Array  # rise over run of the ramps, which lie along x
    step_m: jax.Array  # the tallest platform
    depth_m: jax.Array  # of the gaps, which run along y
    gap_m: jax.Array  # their width
    tile_m: jax.Array  # a platform's width, and the distance from gap to gap
    ball_n_s: jax.Array | None = None  # the momentum of the balls that are thrown here

    def height(self, x: jax.Array, y: jax.Array) -> jax.Array:
        """A gap counts as covered, so that the trunk's height does not jump over one. `height_scan` shows it."""
        return self.surface(x, y).height_m

    def surface(self, x: jax.Array, y: jax.Array) -> Surface:
        from_crest = _within(x, RAMP_PERIOD_M) - RAMP_PERIOD_M / 2
        run, half = RAMP_PERIOD_M / 4 - jnp.abs(from_crest), RAMP_SHARE * RAMP_PERIOD_M / 4
        height = self.slope * jnp.clip(run, -half, half) + _platform(self, x, y)
        slope_x = jnp.where(jnp.abs(run) < half, jnp.where(from_crest < 0, self.slope, -self.slope), 0)
        slope_y = 0 * slope_x
        for cell_m, share in OCTAVES:
            bump, along, across = (self.rough_m * share * value for value in _octave(x, y, cell_m))
            height, slope_x, slope_y = height + bump, slope_x + along, slope_y + across
        return Surface(height, slope_x, slope_y)

    def nearest(self, x: jax.Array, y: jax.Array, z: jax.Array) -> Nearest:
        smooth = super().nearest(x, y, z)
        distance, nx, ny, nz = _with_edges(self, x, y, z, (smooth.distance_m, *smooth.normal))
        return Nearest(distance, (nx, ny, nz))

    def height_scan(self, x: jax.Array, y: jax.Array) -> jax.Array:
        return self.height(x, y) - _gap_depth(self, x)

    def roughness_m(self) -> jax.Array:
        return self.rough_m

    def start_place(self, x: jax.Array, y: jax.Array, yaw: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        reach_m = START_AREA_TILES * self.tile_m
        return reach_m * x, reach_m * y, jnp.where(self.gap_m > 0, yaw / 4, yaw)  # across the gaps, not along one


def _octave(x: jax.Array, y: jax.Array, cell_m: float) -> Surface:
    i, j = jnp.floor(x / cell_m), jnp.floor(y / cell_m)
    height, along, across = between_corners(i, j, x / cell_m - i, y / cell_m - j)
    return Surface(height, along / cell_m, across / cell_m)


def _within(position: jax.Array, period: jax.Array | float) -> jax.Array:
    return position - period * jnp.floor(position / period)


def _platform(course: Course, x: jax.Array, y: jax.Array) -> jax.Array:
    """A third are at each extreme."""
    return course.step_m * jnp.clip(
        3 * cell_height(jnp.floor(x / course.tile_m), jnp.floor(y / course.tile_m)) - 1, 0, 1
    )


def _gap_depth(course: Course, x: jax.Array) -> jax.Array:
    return jnp.where(_within(x, course.tile_m) < course.gap_m, course.depth_m, 0)


def _either(first: jax.Array, one: Plane, other: Plane) -> Plane:
    a, b, c, d = (jnp.where(first, x, y) for x, y in zip(one, other, strict=True))
    return a, b, c, d


def _to_edge(place: jax.Array, low: jax.Array | float, high: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The distance to the nearer end of a cell, and its direction."""
    return jnp.minimum(place - low, high - place), jnp.where(place - low < high - place, -1, 1).astype(place.dtype)


def _with_edges(course: Course, x: jax.Array, y: jax.Array, z: jax.Array, smooth: Plane) -> Plane:
    """The closest point of the block underfoot and its three nearest neighbours; on a smooth course, `smooth`."""
    along = _within(x, course.tile_m)
    in_gap = along < course.gap_m
    dx, to_x = _to_edge(along, jnp.where(in_gap, 0, course.gap_m), jnp.where(in_gap, course.gap_m, course.tile_m))
    dy, to_y = _to_edge(_within(y, course.tile_m), 0, course.tile_m)
    next_x, next_y, zero = x + to_x * (dx + PAST_EDGE_M), y + to_y * (dy + PAST_EDGE_M), 0 * z

    def above(x: jax.Array, y: jax.Array) -> jax.Array:
        return z - _platform(course, x, y) + _gap_depth(course, x)

    def block(dx: jax.Array, dy: jax.Array, over: jax.Array) -> Plane:
        up = jnp.maximum(over, 0)
        distance = jnp.sqrt(dx * dx + dy * dy + up * up)
        inverse = 1 / jnp.maximum(distance, 1e-9)
        return jnp.where(distance > 1e-9, distance, 1e9), -to_x * dx * inverse, -to_y * dy * inverse, up * inverse

    over_x, over_y = above(next_x, y), above(x, next_y)
    own: Plane = above(x, y), zero, zero, zero + 1
    # A fast foot's centre can end a step inside a block. It leaves by the nearest open face.
    own = _either((over_x > 0) & (own[0] < -dx), (-dx, to_x, zero, zero), own)
    own = _either((over_y > 0) & (own[0] < -dy), (-dy, zero, to_y, zero), own)
    others = block(dx, zero, over_x), block(zero, dy, over_y), block(dx, dy, above(next_x, next_y))
    closest = reduce(lambda best, other: _either(other[0] < best[0], other, best), others, own)
    return _either(course.step_m + course.depth_m > 0, closest, smooth)
