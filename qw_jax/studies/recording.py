"""Audio files in and out."""

import io
import wave
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from qw_jax.errors import InputError

SAMPLE_RATE_HZ = 48_000
BLOCK_SAMPLES = 65_536
HIGHEST_RATE_HZ, MOST_CHANNELS = 1_000_000, 64
# Codecs pad and trim, so an intact file's header can overstate its length by a few frames.
HEADER_SLACK_S = 0.3
# Recorders write tags that are not UTF-8. PyAV 19 accepts them and drops this option; Python 3.11 has PyAV 18.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


class Recording:
    """The first audio track of a local file, decoded a block at a time so that its length costs no memory."""

    def __init__(self, path: str | Path) -> None:
        self.path = path
        # Known once `blocks` has yielded its first block.
        self.sample_rate_hz = 0
        self.channels = 0
        # Known once `blocks` is exhausted.
        self.duration_s = 0.0
        self.damaged = False

    def blocks(self) -> Iterator[np.ndarray]:
        """Arrays of (channels, samples) at the file's own rate, with full scale at 1."""
        file = Path(self.path)
        try:
            if file.is_dir():
                raise InputError(f"'{self.path}' is a folder; name the recordings in it, as in '{file / '*.wav'}'.")
            if not file.exists():
                raise InputError(f"There is no file '{self.path}'; give the path of a recording on this computer.")
            # Otherwise FFmpeg takes "take:1.wav" for a URL, and follows the links in a playlist.
            with av.open(f"file:{file}", options={"protocol_whitelist": "file"}, **ANY_TAGS) as container:
                yield from self._batch(self._decode(container))
        except OSError as error:
            raise InputError(f"'{self.path}' cannot be read ({error.strerror}); check the file's access.") from error
        except av.FFmpegError as error:
            raise self._not_audio() from error

    def _decode(self, container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
        if not container.streams.audio:
            raise InputError(f"'{self.path}' has no audio track; give a recording such as WAV, FLAC, MP3 or M4A.")
        stream = container.streams.audio[0]
        if stream.codec_context is None or not stream.codec_context.sample_rate:
            raise self._not_audio()
        self.duration_s = 0.0
        for packet in container.demux(stream):
            self.damaged |= packet.is_corrupt
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                self.damaged = True  # One bad packet should not cost the rest of the recording.
                continue
            for frame in frames:
                self.duration_s += frame.samples / frame.sample_rate
                yield frame
        if self.damaged and not self.duration_s:
            raise self._not_audio()
        if stream.duration and stream.time_base:
            self.damaged |= float(stream.duration * stream.time_base) > self.duration_s + HEADER_SLACK_S

    def _batch(self, frames: Iterator[av.AudioFrame]) -> Iterator[np.ndarray]:
        # Only the sample format changes: resampling would hide clipping and dull the top of the band.
        converter = av.AudioResampler(format="dbl", frame_size=BLOCK_SAMPLES)
        for frame in frames:
            self.sample_rate_hz, self.channels = frame.sample_rate, frame.layout.nb_channels
            self._check_format()
            try:
                converted = converter.resample(frame)
            except ValueError as error:
                raise InputError(
                    f"'{self.path}' changes its sample rate or channels part-way; export it again in one format."
                ) from error
            yield from map(_channels_first, converted)
        yield from map(_channels_first, converter.resample(None))

    def _check_format(self) -> None:
        """Memory grows with both, so a damaged header must not set them freely."""
        if self.sample_rate_hz > HIGHEST_RATE_HZ or self.channels > MOST_CHANNELS:
            raise InputError(
                f"'{self.path}' claims {self.channels} channel(s) at {self.sample_rate_hz:,} Hz, and the limits are "
                f"{MOST_CHANNELS} and {HIGHEST_RATE_HZ:,} Hz; save it again at 48 kHz."
            )

    def _not_audio(self) -> InputError:
        return InputError(
            f"'{self.path}' is not audio, or is damaged or cut short; save it again as WAV, FLAC, MP3 or M4A."
        )


def _channels_first(frame: av.AudioFrame) -> np.ndarray:
    return np.ascontiguousarray(frame.to_ndarray().reshape(frame.samples, -1).T)


def wav_bytes(waveform: np.ndarray) -> bytes:
    """A mono 48 kHz waveform as a 16-bit WAV file. It is never normalised, so samples beyond ±1 clip."""
    pcm = np.clip(np.rint(waveform * 2.0**15), -(2**15), 2**15 - 1).astype(np.int16)
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(pcm.itemsize)
        file.setframerate(SAMPLE_RATE_HZ)
        file.writeframes(pcm.tobytes())
    return buffer.getvalue()
