"""The one hash behind fingerprints and stored keys."""

import hashlib
import json


def digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
