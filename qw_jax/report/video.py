"""A video of a policy walking: an MP4 with simulated footsteps, or a GIF."""

import io
from collections.abc import Iterable

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from qw_jax.errors import InputError
from qw_jax.evaluation.commands import ACCELERATION_M_S2, steered
from qw_jax.evaluation.evaluator import Evaluator, check_conditions, footstep_sound
from qw_jax.evaluation.obstacles import AFTER_S, PAST_M, time_limit_s
from qw_jax.evaluation.settings import VideoSettings
from qw_jax.evaluation.simulation import Simulation
from qw_jax.evaluation.trace import Trace
from qw_jax.report.camera import FRONT_RIGHT, SIDE, frames
from qw_jax.runs.policy import StoredPolicy
from qw_jax.studies.recording import SAMPLE_RATE_HZ
from qw_jax.terrain.names import check_terrain_name
from qw_jax.terrain.protocol.house import Steps

FRAME_RATE_HZ = 25
USUAL_S = 6.0
MOST_GIF_PIXELS = 2e9  # over all frames, which Pillow holds at once
# The same for every policy of a robot, so that a quiet one sounds quiet; heavier robots get less.
GAIN_TIMES_KG = 16.0


def _command(simulation: Simulation, evaluator: Evaluator, chosen: VideoSettings) -> np.ndarray:
    """The command that was given, reached gently. Without one, a robot on terrain is steered along it."""
    if chosen.terrain and not chosen.command:
        return steered(simulation, np.array([evaluator.usual_speed_m_s]))
    command = np.array(chosen.command or (evaluator.usual_speed_m_s, 0, 0))
    fastest = ACCELERATION_M_S2 * simulation.time_s
    return np.r_[np.clip(command[0], -fastest, fastest), command[1:]]


def _walk(simulation: Simulation, evaluator: Evaluator, chosen: VideoSettings) -> Trace:
    """Unless the user gave a length or a command, a walk over steps ends a little after it is decided."""
    steps = simulation.grounds[0]
    if chosen.seconds or chosen.command or not isinstance(steps, Steps):
        return simulation.run(lambda now: _command(now, evaluator, chosen), chosen.seconds or USUAL_S)
    end_m = steps.edges_m[-1] + evaluator.house_scale * PAST_M
    ends_s = [np.inf]

    def shown_enough(now: Simulation) -> bool:
        if now.foot_position[0, :, 0].min() > end_m or not now.outputs["kp"].any():  # across, or a damping stop
            ends_s.append(now.time_s + AFTER_S)
        return now.time_s >= min(ends_s)

    limit_s = time_limit_s(end_m, evaluator.usual_speed_m_s)
    return simulation.run(lambda now: _command(now, evaluator, chosen), float(limit_s), shown_enough)


def _with_dial(image: np.ndarray, quietness: float) -> np.ndarray:
    """A slider in the top left corner, from sturdy to quiet."""
    picture = Image.fromarray(image)
    draw, unit = ImageDraw.Draw(picture), picture.width / 64
    left, right, middle = 2.5 * unit, 17.5 * unit, 2.6 * unit
    draw.rounded_rectangle((unit, unit, 19 * unit, 6.8 * unit), unit / 2, "white")
    draw.line((left, middle, right, middle), "silver", max(1, round(unit / 2)))
    knob = left + quietness * (right - left)
    draw.ellipse((knob - unit, middle - unit, knob + unit, middle + unit), "black")
    font = ImageFont.load_default(2 * unit)
    draw.text((left - unit / 2, 4 * unit), "sturdy", "black", font, anchor="la")
    draw.text((right + unit / 2, 4 * unit), "quiet", "black", font, anchor="ra")
    return np.asarray(picture)


def _check_gif_size(suffix: str, pixels: int, seconds: float) -> None:
    if suffix == ".gif" and pixels * FRAME_RATE_HZ * seconds > MOST_GIF_PIXELS:
        raise InputError("This GIF would not fit in memory; write an .mp4, or lower --seconds or --width.")


def film(policy: StoredPolicy, suffix: str, chosen: VideoSettings) -> bytes:
    if suffix not in (".mp4", ".gif"):
        raise InputError("The video's name must end in .mp4 or .gif.")
    width, height = chosen.width // 2 * 2, chosen.width * 5 // 16 * 2  # H.264 needs even sizes
    _check_gif_size(suffix, width * height, chosen.seconds or 0)
    check_conditions(policy, chosen)
    check_terrain_name(chosen.terrain)
    evaluator = Evaluator(policy.on_model(chosen.robot), conditions=chosen)
    simulation = evaluator.simulation([0], evaluator.course(chosen.terrain))
    trace = _walk(simulation, evaluator, chosen)
    _check_gif_size(suffix, width * height, trace.seconds)
    shown = slice(None, None, round(1 / FRAME_RATE_HZ / trace.dt_s))
    view = SIDE if isinstance(simulation.grounds[0], Steps) else FRONT_RIGHT
    images = frames(simulation.model, trace.qpos[shown, 0], width, height, view)
    if "quietness" in trace.outputs:
        images = map(_with_dial, images, trace.outputs["quietness"][shown, 0, 0].tolist())
    if suffix == ".gif":
        return _gif(images)
    sound = footstep_sound(trace, floor=chosen.floor) * GAIN_TIMES_KG / policy.robot.mass_kg
    return _mp4(images, width, height, sound[: round(trace.seconds * SAMPLE_RATE_HZ)].clip(-1, 1))


def _gif(images: Iterable[np.ndarray]) -> bytes:
    buffer, pictures = io.BytesIO(), map(Image.fromarray, images)
    first = next(pictures).quantize(128)
    rest = (picture.quantize(palette=first, dither=Image.Dither.NONE) for picture in pictures)
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=1000 // FRAME_RATE_HZ, loop=0)
    return buffer.getvalue()


def _mp4(images: Iterable[np.ndarray], width: int, height: int, sound: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="mp4") as container:
        picture = container.add_stream("h264", rate=FRAME_RATE_HZ, width=width, height=height, pix_fmt="yuv420p")
        audio = container.add_stream("aac", rate=SAMPLE_RATE_HZ, layout="mono")
        for image in images:
            container.mux(picture.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        samples = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), format="fltp", layout="mono")
        samples.sample_rate, samples.pts = SAMPLE_RATE_HZ, 0
        container.mux([*audio.encode(samples), *audio.encode(), *picture.encode()])
    return buffer.getvalue()
