"""A video of a policy walking: an MP4 with simulated footsteps, or a GIF."""

import io
from collections.abc import Iterable

import av
import numpy as np
from PIL import Image

from qw_jax.errors import InputError
from qw_jax.evaluation.commands import ACCELERATION_M_S2, steered
from qw_jax.evaluation.evaluator import Evaluator, check_conditions, footstep_sound
from qw_jax.evaluation.settings import VideoSettings
from qw_jax.evaluation.simulation import Simulation
from qw_jax.report.camera import frames
from qw_jax.runs.policy import StoredPolicy
from qw_jax.studies.recording import SAMPLE_RATE_HZ
from qw_jax.terrain.names import check_terrain_name

FRAME_RATE_HZ = 25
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


def film(policy: StoredPolicy, suffix: str, chosen: VideoSettings) -> bytes:
    if suffix not in (".mp4", ".gif"):
        raise InputError("The video's name must end in .mp4 or .gif.")
    width, height = chosen.width // 2 * 2, chosen.width * 5 // 16 * 2  # H.264 needs even sizes
    if suffix == ".gif" and width * height * FRAME_RATE_HZ * chosen.seconds > MOST_GIF_PIXELS:
        raise InputError("This GIF would not fit in memory; write an .mp4, or lower --seconds or --width.")
    check_conditions(policy, chosen)
    check_terrain_name(chosen.terrain)
    evaluator = Evaluator(policy.on_model(chosen.robot), conditions=chosen)
    simulation = evaluator.simulation([0], evaluator.course(chosen.terrain))
    trace = simulation.run(lambda now: _command(now, evaluator, chosen), chosen.seconds)
    images = frames(simulation.model, trace.qpos[:: round(1 / FRAME_RATE_HZ / trace.dt_s), 0], width, height)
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
