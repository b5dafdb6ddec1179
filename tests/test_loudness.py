import io
import json
from pathlib import Path

import av
import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

from qw_jax.cli.loudness import main
from qw_jax.errors import InputError
from qw_jax.studies.loudness import level_db, measure_files
from qw_jax.studies.recording import wav_bytes

RATE = 48_000


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tone(frequency_hz=1000, amplitude=0.1, rate=RATE, seconds=2.0):
    return amplitude * np.sin(2 * np.pi * frequency_hz * np.arange(round(rate * seconds)) / rate)


def chord(rate=RATE):
    return tone(220, rate=rate) + tone(1000, rate=rate) + tone(3100, rate=rate)


def noise(rms=0.05, samples=2 * RATE, seed=0):
    return np.random.default_rng(seed).normal(0, rms, samples)


def wav(name, wave, rate=RATE):
    wavfile.write(name, rate, wave.astype(np.float32))
    return name


def encode(name, codec, wave, rate=RATE, video=False):
    with av.open(name, "w") as container:
        picture = container.add_stream("mpeg4", rate=1, width=16, height=16) if video else None
        sound = container.add_stream(codec, rate=rate, layout="mono", bit_rate=160_000) if codec else None
        if picture:
            frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            container.mux(picture.encode(frame) + picture.encode())
        if sound:
            frame = av.AudioFrame.from_ndarray(wave[None], format="dbl", layout="mono")
            frame.sample_rate, frame.pts = rate, 0
            container.mux(sound.encode(frame) + sound.encode())
    return name


def measure(name, **options):
    return measure_files([name], **options)[name]


@pytest.mark.parametrize("samples", [4096, 6143, 6144, 65_537, 200_001])
def test_level_is_scipys_welch_averaged_in_power(samples):
    wave = (noise(samples=samples).cumsum() / 100 * np.linspace(0, 1, samples) + 0.1).astype(np.float32)
    frequency_hz, density = signal.welch(wave.astype(float), RATE, window="hamming", nperseg=4096)
    expected = 10 * np.log10(density[(frequency_hz >= 20) & (frequency_hz <= 20_000)].mean())
    assert level_db(wave) == pytest.approx(expected, abs=1e-9)
    assert measure(wav("a.wav", wave)).level_db == pytest.approx(expected, abs=1e-9)


def test_a_tone_has_its_known_level():
    result = measure(wav("a.wav", tone(amplitude=1.0)))
    assert result.band_power_db == pytest.approx(10 * np.log10(0.5), abs=0.001)
    assert result.level_db == pytest.approx(10 * np.log10(0.5 / 19_980), abs=0.001)
    assert result.warnings == ()


@pytest.mark.parametrize(("frequency_hz", "table_db"), [(100, -19.1), (250, -8.6), (1000, 0), (4000, 1), (1e4, -2.5)])
def test_a_weighting_matches_the_standards_table(frequency_hz, table_db):
    wave = tone(frequency_hz)
    assert level_db(wave, a_weighting=True) - level_db(wave) == pytest.approx(table_db, abs=0.1)


def test_a_silent_waveform_is_minus_infinity_and_a_short_one_is_refused():
    assert level_db(np.zeros(RATE)) == -np.inf
    with pytest.raises(InputError, match="too short"):
        level_db(noise(samples=4095))


@pytest.mark.parametrize(
    ("name", "codec", "rate", "tolerance_db"),
    [
        ("a.wav", "pcm_u8", 48_000, 0.05),
        ("a.wav", "pcm_s16le", 44_100, 0.01),
        ("a.wav", "pcm_s24le", 96_000, 0.01),
        ("a.wav", "pcm_s32le", 192_000, 0.01),
        ("a.wav", "pcm_f64le", 8000, 0.01),
        ("a.flac", "flac", 22_050, 0.01),
        ("a.m4a", "alac", 48_000, 0.01),
        ("a.m4a", "aac", 44_100, 0.2),
        ("a.mp4", "aac", 48_000, 0.2),
        ("a.mp3", "libmp3lame", 44_100, 0.5),
    ],
)
def test_the_same_sound_has_the_same_level_in_every_format(name, codec, rate, tolerance_db):
    result = measure(encode(name, codec, chord(rate), rate, video=name.endswith("mp4")))
    assert result.band_power_db == pytest.approx(10 * np.log10(3 * 0.1**2 / 2), abs=tolerance_db)
    assert len(result.warnings) == (rate < 40_000)


@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (1, -1, 1), (1,) * 6, (1, -1) * 4, (1,) * 11])
def test_channels_are_averaged_in_power(signs):
    channels = np.outer(chord(), signs)
    assert measure(wav("a.wav", channels)).level_db == pytest.approx(level_db(chord()), abs=1e-4)
    assert level_db(channels) == pytest.approx(level_db(chord()))


@pytest.mark.parametrize("a_weighting", [False, True])
def test_subtracting_the_background_recovers_the_sound(a_weighting):
    room = wav("room.wav", noise(seed=1))
    result = measure(wav("a.wav", tone() + noise(seed=2)), background=room, a_weighting=a_weighting)
    assert result.level_db == pytest.approx(level_db(tone(), a_weighting), abs=0.05)
    assert result.background_db == pytest.approx(level_db(noise(seed=1), a_weighting), abs=1e-4)


def test_only_the_background_that_a_low_rate_can_hold_is_subtracted():
    room = wav("room.wav", tone(500, 0.05) + tone(10_000))
    result = measure(wav("a.wav", tone(rate=8000) + tone(500, 0.05, rate=8000), 8000), background=room)
    assert result.level_db == pytest.approx(level_db(tone()), abs=0.01)


def test_a_loud_background_is_named():
    room = wav("room.wav", noise())
    assert "above the background" in measure(wav("a.wav", 1.1 * noise()), background=room).warnings[0]
    with pytest.raises(InputError, match="no louder than the background"):
        measure(room, background=room)


@pytest.mark.parametrize(
    ("wave", "words"),
    [
        (np.clip(tone(amplitude=2), -1, 1), "clipping"),
        (np.sign(noise()) / 2**15, "nearly silent"),
        (np.outer(tone(), (1, 0)), "silent channel"),
    ],
)
def test_a_poor_recording_is_measured_with_a_warning(wave, words):
    (warning,) = measure(wav("a.wav", wave)).warnings
    assert words in warning


@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_s24le"), ("a.flac", "flac"), ("a.mp3", "libmp3lame")])
def test_a_truncated_file_is_measured_with_a_warning(name, codec):
    whole = measure(encode(name, codec, chord()))
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[: len(data) // 2 + 1])
    half = measure(name)
    assert half.level_db == pytest.approx(whole.level_db, abs=0.2)
    assert "cut short" in half.warnings[0]


def test_tags_in_a_legacy_encoding_are_no_obstacle():
    data = Path(encode("a.wav", "pcm_s16le", chord())).read_bytes()
    assert b"Lavf" in data
    Path("a.wav").write_bytes(data.replace(b"Lavf", "café".encode("latin-1")))
    assert measure("a.wav").level_db == pytest.approx(level_db(chord()), abs=0.01)


def joined_mp3s(name):
    parts = [Path(encode(name, "libmp3lame", chord(rate), rate)).read_bytes() for rate in (48_000, 32_000)]
    Path(name).write_bytes(b"".join(parts))


@pytest.mark.parametrize(
    ("name", "make", "words"),
    [
        ("a.wav", lambda name: None, "no file"),
        ("a.wav", lambda name: Path(name).mkdir(), "folder"),
        ("a.wav", lambda name: Path(name).touch(), "not audio"),
        ("a.mp3", lambda name: Path(name).write_text("time,level\n" * 500), "not audio"),
        ("a.flac", lambda name: Path(name).write_text("time,level\n" * 500), "not audio"),
        ("a.m4a", lambda name: Path(name).write_bytes(Path(encode(name, "aac", chord())).read_bytes()[:3000]), "cut"),
        ("a.mp4", lambda name: encode(name, None, None, video=True), "no audio track"),
        ("a.mp3", joined_mp3s, "changes its sample rate"),
        ("a.wav", lambda name: wav(name, np.zeros(RATE)), "silent"),
        ("a.wav", lambda name: wav(name, np.full(RATE, 0.1), 44_100), "silent"),
        ("a.wav", lambda name: wav(name, tone(seconds=0.05)), "too short"),
        ("a.wav", lambda name: wav(name, np.zeros(0)), "too short"),
        ("a.wav", lambda name: wav(name, noise(samples=100), 10), "too slowly"),
        ("a.wav", lambda name: wav(name, np.append(tone(), np.nan)), "NaN"),
    ],
)
def test_bad_input_names_the_file_and_the_cause(name, make, words):
    make(name)
    with pytest.raises(InputError, match=words) as error:
        measure(name)
    assert name in str(error.value)


def test_names_that_look_like_urls_are_local_paths():
    wav("a.wav", tone())
    for name in ("file:a.wav", "concat:a.wav|a.wav"):
        with pytest.raises(InputError, match="no file"):
            measure(name)
        assert measure(wav(name, chord())).level_db == pytest.approx(level_db(chord()), abs=1e-4)
        Path(name).unlink()


def test_wav_bytes_keep_the_scale_and_clip_instead_of_wrapping():
    rate, pcm = wavfile.read(io.BytesIO(wav_bytes(np.array([0, 0.25, -0.5, 1, 3, -3]))))
    assert (rate, pcm.tolist()) == (RATE, [0, 8192, -16384, 32767, 32767, -32768])


def test_json_is_alone_on_standard_output_and_keyed_as_typed(capsys):
    main([wav("./a.wav", tone(100)), wav("loud.wav", np.sign(tone())), "--json", "--a-weighting"])
    out, err = capsys.readouterr()
    results = json.loads(out, parse_constant=pytest.fail)
    assert list(results) == ["./a.wav", "loud.wav"]
    assert results["./a.wav"]["level_db"] == pytest.approx(level_db(tone(100), a_weighting=True), abs=1e-4)
    assert "clipping" in err


def test_the_table_and_warnings_show_names_as_typed(capsys):
    name = wav("[red]:dog:.wav", np.sign(tone()))
    main([name, "--background", wav("room.wav", noise(1e-3))])
    out, err = capsys.readouterr()
    assert name in out and name in err
    assert f"{level_db(np.sign(tone())):.2f}" in out


def test_a_header_that_claims_two_gigahertz_is_refused(refused):
    content = bytearray(wav_bytes(np.sin(np.arange(48_000))))
    content[24:28] = (2_000_000_000).to_bytes(4, "little")
    Path("fast.wav").write_bytes(content)
    assert "2,000,000,000 Hz" in refused("loudness", "fast.wav")
