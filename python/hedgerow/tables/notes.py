"""For the pictures."""

from hedgerow._arrays import prepared as prepared
