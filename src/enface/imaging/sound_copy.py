"""Putting a video's sound into its copy: as it is where the file can hold it, and otherwise encoded again."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from enface.imaging.video import Clock
from enface.imaging.video_formats import SOUND_ENCODERS, Container

if TYPE_CHECKING:
    from av.container import InputContainer, OutputContainer

SAMPLE_RATE = 48_000
BITS_PER_CHANNEL = 96_000  # a second
PRE_ROLL_SECONDS = 0.1  # before the start, which a decoder needs to settle


class Sound:
    """Adds a stream to the output for each of the source's that FFmpeg can decode, and then hands their packets on."""

    def __init__(self, source: "InputContainer", output: "OutputContainer", container: Container) -> None:
        self._output = output
        self._streams = {
            each.index: _Stream(each, output, container) for each in source.streams.audio if each.codec_context
        }
        self._packets = self._read(source)
        self._waiting = next(self._packets, None)

    @property
    def start(self) -> float | None:
        """The time of the next packet, if there is one."""
        return self._waiting[0] if self._waiting else None

    def add_until(self, time: float, origin: float) -> None:
        """Write the packets up to a time of the source's clock. The copy's clock starts at `origin`."""
        while self._waiting and self._waiting[0] <= time:
            packet_time, packet = self._waiting
            packet.pts = packet.dts = round((packet_time - origin) / packet.time_base)
            # An editor that trims a file may leave the sound that it cut off in there, unplayed.
            if packet_time + _seconds_of(packet) > origin - PRE_ROLL_SECONDS:
                self._output.mux(packet)
            self._waiting = next(self._packets, None)

    def _read(self, source: "InputContainer") -> Iterator[tuple[float, Any]]:
        import av

        with suppress(av.InvalidDataError):  # the pictures report a damaged file
            for packet in source.demux(list(self._streams)) if self._streams else ():
                yield from self._streams[packet.stream.index].converted(packet)


class _Stream:
    def __init__(self, original: Any, output: "OutputContainer", container: Container) -> None:
        self._clock = Clock()
        self._is_copied = _can_hold(container, original)
        # AVI's sound has no times, but runs on without gaps. FFmpeg's guesses are far out for some kinds of ADPCM.
        self._is_timed = original.container.format.name != "avi"
        self._position = 0  # in samples
        self._resampler: Any = None
        self._form: tuple[str, str, int] | None = None  # of the sound that the resampler takes
        if self._is_copied:
            self._copy: Any = output.add_stream_from_template(original, opaque=True)  # which needs no encoder
            return
        codec = container.sound[0]
        self._copy = output.add_stream(SOUND_ENCODERS.get(codec, codec), SAMPLE_RATE)
        is_mono = original.codec_context.channels == 1
        self._copy.codec_context.layout = "mono" if is_mono else "stereo"
        self._copy.codec_context.bit_rate = BITS_PER_CHANNEL * (1 if is_mono else 2)

    def converted(self, packet: Any) -> Iterator[tuple[float, Any]]:
        """Yield the copy's packets for one of the original's, each with its time. An empty packet is the end."""
        for each in self._relabelled(packet) if self._is_copied else self._encoded(packet):
            time = None if each.pts is None else float(each.pts * each.time_base)
            yield self._clock(time, _seconds_of(each)), each

    def _relabelled(self, packet: Any) -> Iterator[Any]:
        if packet.size:
            packet.stream = self._copy
            yield packet

    def _encoded(self, packet: Any) -> Iterator[Any]:
        import av

        with suppress(av.InvalidDataError):  # a damaged packet leaves a gap, as it does in a player
            for frame in packet.decode():
                yield from self._packets_of(self._resampled(frame))
        if not packet.size:
            yield from self._packets_of(self._rest())
            yield from self._copy.encode(None)

    def _resampled(self, frame: Any) -> Iterator[Any]:
        """Yield a frame's sound in the encoder's form. A broadcast may change its own, as from 5.1 to stereo."""
        import av

        form = (frame.format.name, frame.layout.name, frame.sample_rate)
        if form != self._form:
            yield from self._rest()
            self._form = form
            self._resampler = av.AudioResampler(self._copy.format, self._copy.layout, SAMPLE_RATE)
        yield from self._resampler.resample(frame)

    def _rest(self) -> Iterable[Any]:
        """Return the sound that the resampler still holds."""
        return self._resampler.resample(None) if self._resampler else ()

    def _packets_of(self, frames: Iterable[Any]) -> Iterator[Any]:
        for frame in frames:
            if self._is_timed and frame.time is not None:
                self._position = round(frame.time * SAMPLE_RATE)
            frame.pts = self._position
            frame.time_base = Fraction(1, SAMPLE_RATE)
            self._position += frame.samples
            yield from self._copy.encode(frame)


def _can_hold(container: Container, original: Any) -> bool:
    """Return whether a stream can be copied as it is. The muxer is asked too: MP4 has no MP3 under 16 kHz."""
    import av

    if original.codec_context.codec.canonical_name not in container.sound:
        return False
    try:
        with av.open(io.BytesIO(), "w", container.muxer) as trial:
            trial.add_stream_from_template(original, opaque=True)
            trial.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return True


def _seconds_of(packet: Any) -> float:
    return float((packet.duration or 1) * packet.time_base)
