"""Speaks with Piper, and prints how long each phoneme lasts.

Reads one JSON request on stdin. Only Piper's Python interface gives these lengths.
"""

import json
import sys
import wave

from piper import PiperVoice, SynthesisConfig

SENTENCE_PAUSE_S = 0.2


def main() -> None:
    request = json.loads(sys.stdin.buffer.read())
    voice = PiperVoice.load(request["voice"], include_alignments=True)
    rate = voice.config.sample_rate
    config = SynthesisConfig(length_scale=1 / request["speed"], volume=0.85)
    phonemes: list[tuple[str, float, float]] = []
    written = 0
    with wave.open(request["out"], "wb") as out:
        out.setparams((1, 2, rate, 0, "NONE", ""))
        for sentence in voice.synthesize(request["text"], config, include_alignments=True):
            pause = int(SENTENCE_PAUSE_S * rate) if written else 0
            out.writeframes(bytes(2 * pause) + sentence.audio_int16_bytes)
            at = written + pause
            written = at + len(sentence.audio_int16_array)
            for part in sentence.phoneme_alignments or []:
                end = at + int(part.num_samples)
                phonemes.append((part.phoneme, at / rate, end / rate))
                at = end
    alone = ["".join("".join(part) for part in voice.phonemize(word)) for word in request["words"]]
    json.dump({"phonemes": phonemes, "words": alone}, sys.stdout)


if __name__ == "__main__":
    main()
