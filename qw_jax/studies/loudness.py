"""The quiet-walking paper's sound level: Welch's power density, averaged from 20 Hz to 20 kHz."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from qw_jax.errors import InputError
from qw_jax.studies.recording import BLOCK_SAMPLES, SAMPLE_RATE_HZ, Recording

WINDOW_SAMPLES = 4096
WINDOW_S = WINDOW_SAMPLES / SAMPLE_RATE_HZ
LOWEST_HZ, HIGHEST_HZ = 20.0, 20_000.0
BAND_BINS = np.arange(math.ceil(LOWEST_HZ * WINDOW_S), math.floor(HIGHEST_HZ * WINDOW_S) + 1)
BANDWIDTH_HZ = len(BAND_BINS) / WINDOW_S

CLIPPING_AMPLITUDE = 0.999
DITHER_PEAK_TO_PEAK = 2 / 2**15
# Under this margin the background is louder than what remains of the recording.
BACKGROUND_MARGIN_DB = 3.0


@dataclass(frozen=True)
class Loudness:
    """The measurement of one file."""

    level_db: float
    """The paper's figure: mean power density in the band, in dB relative to full scale squared per hertz."""
    band_power_db: float
    """The same power summed over the band, in dB relative to full scale: -3.01 for a full-scale sine."""
    a_weighted: bool
    background_db: float | None
    """The level that was subtracted, in power, to give `level_db`."""
    duration_s: float
    sample_rate_hz: int
    channels: int
    warnings: tuple[str, ...]


def level_db(wave: np.ndarray, a_weighting: bool = False) -> float:
    """The level of a 48 kHz waveform of shape (samples,) or (samples, channels). Silence is -inf."""
    samples = np.atleast_2d(np.asarray(wave, dtype=np.float64).T)
    meter = _Meter("The waveform", SAMPLE_RATE_HZ, channels=len(samples))
    for start in range(0, samples.shape[1], BLOCK_SAMPLES):
        meter.add(samples[:, start : start + BLOCK_SAMPLES])
    return _decibels(_band_power(meter.bin_powers(), a_weighting) / BANDWIDTH_HZ)


def measure_files(
    paths: Sequence[str | Path], a_weighting: bool = False, background: str | Path | None = None
) -> dict[str, Loudness]:
    """Each file's level under its name as given, less the power of `background`, a recording of the room alone."""
    if not paths:
        raise InputError("There is nothing to measure; name at least one recording.")
    room = None if background is None else _analyse(background)
    return {str(path): _measure(_analyse(path), a_weighting, room) for path in paths}


class _Meter:
    """Welch's method over a stream of (channels, samples) blocks, and the signs of a bad recording."""

    def __init__(self, name: str, sample_rate_hz: int, channels: int) -> None:
        self.name = name
        # The window lasts as long at every rate, so bin k is always the same frequency and nothing is resampled.
        size = round(WINDOW_S * sample_rate_hz)
        if size // 2 < BAND_BINS[0]:
            raise InputError(f"{name} is sampled at {sample_rate_hz} Hz, too slowly to hold sound; record at 48 kHz.")
        self.window = np.hamming(size + 1)[:-1]  # Periodic, as spectral analysis wants.
        self.pending = np.empty((channels, 0))
        self.power_sum = np.zeros(size // 2 + 1)
        self.segments = 0
        self.lowest = np.full(channels, np.inf)
        self.highest = np.full(channels, -np.inf)
        self.clipped = False

    def add(self, block: np.ndarray) -> None:
        # Beyond float32's range is not sound either, and its power would overflow.
        if not (np.abs(block) <= np.finfo(np.float32).max).all():
            raise InputError(f"{self.name} holds NaN or infinite samples; make it again from its source.")
        self.lowest = np.minimum(self.lowest, block.min(axis=1))
        self.highest = np.maximum(self.highest, block.max(axis=1))
        samples = np.concatenate([self.pending, block], axis=1)
        # One sample at full scale is a normalised peak; two in a row are a flattened one.
        at_limit = np.abs(samples) >= CLIPPING_AMPLITUDE
        self.clipped |= bool((at_limit[:, 1:] & at_limit[:, :-1]).any())

        size = len(self.window)
        hop = size - size // 2
        if samples.shape[1] >= size:
            segments = sliding_window_view(samples, size, axis=1)[:, ::hop]
            spectra = np.fft.rfft((segments - segments.mean(axis=2, keepdims=True)) * self.window)
            self.power_sum += (spectra.real**2 + spectra.imag**2).sum(axis=(0, 1))
            self.segments += segments.shape[0] * segments.shape[1]
            samples = samples[:, segments.shape[1] * hop :]
        self.pending = samples

    def bin_powers(self) -> np.ndarray:
        """The power in each of `BAND_BINS` up to the Nyquist frequency, as a mean over segments and channels."""
        if not self.segments:
            raise _too_short(self.name)
        size = len(self.window)
        bins = BAND_BINS[: size // 2 + 1 - BAND_BINS[0]]
        sides = np.where(2 * bins == size, 1, 2)  # The Nyquist bin has no negative twin.
        return sides * self.power_sum[bins] / (self.segments * size * np.sum(self.window**2))


@dataclass(frozen=True)
class _Spectrum:
    recording: Recording
    bin_powers: np.ndarray
    warnings: list[str]


def _analyse(path: str | Path) -> _Spectrum:
    recording, name = Recording(path), f"'{path}'"
    meter = None
    for block in recording.blocks():
        meter = meter or _Meter(name, recording.sample_rate_hz, recording.channels)
        meter.add(block)
    if meter is None:
        raise _too_short(name)
    bin_powers = meter.bin_powers()
    if (meter.highest == meter.lowest).all() or not bin_powers.any():
        raise InputError(f"{name} is silent, so it has no level; check that the microphone was on and record again.")
    return _Spectrum(recording, bin_powers, _warnings(recording, meter))


def _warnings(recording: Recording, meter: _Meter) -> list[str]:
    peak_to_peak = meter.highest - meter.lowest
    nyquist_hz = recording.sample_rate_hz / 2
    faults = {
        "reaches full scale, and clipping lowers the level; record with less gain.": meter.clipped,
        "is nearly silent; check the microphone and its gain.": peak_to_peak.max() <= DITHER_PEAK_TO_PEAK,
        "has a silent channel, which lowers the mean; export only the channels in use.": peak_to_peak.min() == 0,
        f"holds nothing above {nyquist_hz / 1000:g} kHz; record at 48 kHz for the whole band.": nyquist_hz < HIGHEST_HZ,
        f"may be damaged or cut short; the {recording.duration_s:.1f} s that decode were measured.": recording.damaged,
    }
    return [f"{meter.name} {fault}" for fault, found in faults.items() if found]


def _measure(sound: _Spectrum, a_weighting: bool, room: _Spectrum | None) -> Loudness:
    recording, warnings = sound.recording, list(sound.warnings)
    power = _band_power(sound.bin_powers, a_weighting)
    background_db = None
    if room is not None:
        # A recording at a low rate never held the room's highest frequencies.
        room_power = _band_power(room.bin_powers[: len(sound.bin_powers)], a_weighting)
        if room_power >= power:
            raise InputError(
                f"'{recording.path}' is no louder than the background '{room.recording.path}'; "
                "record both at the same gain, closer to the robot or in a quieter room."
            )
        warnings += room.warnings
        margin_db = _decibels(power) - _decibels(room_power)
        if margin_db < BACKGROUND_MARGIN_DB:
            warnings.append(
                f"'{recording.path}' is only {margin_db:.1f} dB above the background, so its level is uncertain; "
                "record closer to the robot or in a quieter room."
            )
        power -= room_power
        background_db = _decibels(room_power / BANDWIDTH_HZ)
    return Loudness(
        level_db=_decibels(power / BANDWIDTH_HZ),
        band_power_db=_decibels(power),
        a_weighted=a_weighting,
        background_db=background_db,
        duration_s=round(recording.duration_s, 6),
        sample_rate_hz=recording.sample_rate_hz,
        channels=recording.channels,
        warnings=tuple(warnings),
    )


def _band_power(bin_powers: np.ndarray, a_weighting: bool) -> float:
    if a_weighting:
        frequency_hz = BAND_BINS[: len(bin_powers)] / WINDOW_S
        bin_powers = bin_powers * (_a_response(frequency_hz) / _a_response(np.array(1000.0))) ** 2
    return float(bin_powers.sum())


def _a_response(frequency_hz: np.ndarray) -> np.ndarray:
    """The amplitude response of IEC 61672's A-weighting, up to a constant."""
    f2 = frequency_hz**2
    return f2**2 / ((f2 + 20.6**2) * np.sqrt((f2 + 107.7**2) * (f2 + 737.9**2)) * (f2 + 12194.0**2))


def _decibels(power: float) -> float:
    return 10 * math.log10(power) if power > 0 else -math.inf


def _too_short(name: str) -> InputError:
    return InputError(f"{name} is too short; record at least one window of {math.ceil(WINDOW_S * 1000)} ms.")
