"""The loop: change a state, write it, try it, and keep it if it did something new."""

import copy
import io
import random
import re
import traceback
from collections import Counter
from pathlib import Path

import xxhash

from fuzz.model_file import mutations
from fuzz.model_file.trial import attempt
from hedgerow.storage import _codec, _container
from tests.storage.samples import SAMPLES


class Fuzzer:
    def __init__(self, folder, names, seed):
        self.folder = folder
        self.random = random.Random(seed)
        self.corpus = {name: [self._seed(name)] for name in names}
        self.seen = set()
        self.counts = Counter()
        self.findings = {}

    def _seed(self, name):
        path = self.folder / "seed"
        SAMPLES[name]().save(path)
        with path.open("rb") as file:
            fields, tensors = _container.read(file)
        path.unlink()
        return fields, _codec.decode(tensors)

    def step(self):
        choice = self.random.choice
        name = choice(list(self.corpus))
        fields, document = copy.deepcopy(choice([self.corpus[name][0], choice(self.corpus[name])]))
        donor = copy.deepcopy(choice(choice(list(self.corpus.values())))[1])
        changes = [
            mutations.mutate(document["state"], donor["state"], self.random)
            for _ in range(choice([1, 1, 1, 1, 2, 2, 4]))
        ]
        file = io.BytesIO()
        _container.write(file, fields, _codec.encode(document))
        data = file.getvalue()
        if self.random.random() < 0.08:
            data = mutations.scramble(data[:-16], self.random)
            data += xxhash.xxh3_128_digest(data)
        path = self.folder / f"current-{name}.safetensors"
        path.write_bytes(data)

        self.counts["inputs"] += 1
        try:
            refusal = attempt(path, name)
        except Exception as error:
            self._record(error, path, changes)
        else:
            self.counts["loaded"] += refusal is None
            outcome = (
                re.sub(r"\d+|'.*'", "", refusal.partition("': ")[2]) if refusal else changes[0]
            )
            if (name, outcome) not in self.seen:
                self.seen.add((name, outcome))
                if refusal is None:
                    self.corpus[name].append((fields, document))
        path.unlink(missing_ok=True)

    def _record(self, error, path, changes):
        ours = [f for f in traceback.extract_tb(error.__traceback__) if "hedgerow" in f.filename]
        frame = (ours or traceback.extract_tb(error.__traceback__))[-1]
        key = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
        if key not in self.findings:
            kept = path.rename(
                path.with_name(path.name.replace("current", str(len(self.findings))))
            )
            self.findings[key] = f"{kept}: {key}: {error!s:.150} (after {'; '.join(changes)})"
            print(self.findings[key], flush=True)
